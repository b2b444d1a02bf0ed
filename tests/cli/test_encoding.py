import pytest
from small_feeds import DEFAULTS


@pytest.mark.slow
def test_the_option_overrides_what_was_detected(cli, tmp_path):
    for name, text in (DEFAULTS | {"stops": DEFAULTS["stops"].replace("Alder", "Gare é")}).items():
        (tmp_path / f"{name}.txt").write_text(text.replace("|", "\n"), encoding="cp1252")
    query = ("--sql", "SELECT stop_name FROM stops WHERE stop_id = 'A'", "--sandbox", "local", "--json")
    done = cli("exec", tmp_path, *query, "--encoding", "windows-1251")
    assert done.json["rows"] == [["Gare й"]]
    assert "read as cp1251" in done.stderr
    assert "no encoding called 'klingon'" in cli("feed", "info", tmp_path, "--encoding", "klingon", status=2).stderr
