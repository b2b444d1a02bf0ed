import re

import pytest

from gtfsbench.formats.cells import text_cell


@pytest.mark.parametrize("text", ["=1+1", "a;=1+1", "a\t@b", "a\n+b", 'a;"=b'])
def test_no_way_of_splitting_a_cell_gives_a_formula(text):
    assert not any(part.lstrip('"').startswith(tuple("=+-@")) for part in re.split("[;\t\n]", text_cell(text)))
