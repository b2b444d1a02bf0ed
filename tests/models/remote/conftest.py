import pytest


@pytest.fixture
def cli(cli_in_process):
    return cli_in_process
