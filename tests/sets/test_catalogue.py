import pytest

from gtfsbench.errors import InputError
from gtfsbench.sets.catalogue import CATALOGUE, needs_feed, official_paths, open_set
from gtfsbench.sets.official.fetch import origins


def test_only_generated_sets_need_a_feed():
    generated = [name for name in (*CATALOGUE, "mine.jsonl") if needs_feed(name)]
    assert generated == ["gtfs-queries", "gtfs-everyday", "gtfs-hard"]
    assert needs_feed("gtfs-queries/held-out")


@pytest.mark.slow
def test_the_parts_of_the_generated_set_share_no_template():
    development, held_out = (
        open_set(f"gtfs-queries/{part}", count=4).questions for part in ("development", "held-out")
    )
    assert len(development) == len(held_out) == 4
    assert not {q.tags["template"] for q in development} & {q.tags["template"] for q in held_out}


@pytest.mark.parametrize(
    ("name", "advice"),
    [("gtfs-retreival", "gtfs-retrieval"), ("space2024/valid", "dev, train, test"), ("gtfs-spec/a", "no parts")],
)
def test_an_unknown_name_is_told_the_known_ones(name, advice):
    with pytest.raises(InputError, match=advice):
        open_set(name)


def test_every_file_of_an_official_set_is_pinned():
    for name, listing in CATALOGUE.items():
        if listing.folder:
            assert set() < set(official_paths(name)) <= set(origins()[listing.folder].pins)


def test_a_mixed_file_gives_each_mode_its_share(tmp_path):
    path = tmp_path / "mixed.csv"
    path.write_text("question,a,b,answer\nHow many?,,,4\n哪一个是车站?,甲,乙,b\n", encoding="utf-8")
    assert open_set(path).modes == ("ps", "zs", "mcq")
    closed, others = open_set(path, mode="mcq"), open_set(path, mode="ps")
    assert ([q.id for q in closed.questions], closed.language, closed.uses_feed) == (["q2"], "zh", False)
    assert ([q.id for q in others.questions], others.language, others.uses_feed) == (["q1"], "en", True)
    assert "Left out 1 of 2" in closed.notices[0]


def test_list_show_and_export(cli):
    listed = {row["name"]: row["state"] for row in cli("sets", "list", "--json").json}
    assert (listed["gtfs-spec"], listed["space2024"]) == ("bundled", "not fetched")
    total = cli("sets", "export", "gtfs-spec", "--out", "spec.csv", "--json").json["total"]
    shown = cli("sets", "show", "spec.csv", "--limit", 2, "--json").json
    assert (shown["total"], len(shown["categories"]), len(shown["questions"])) == (total, 6, 2)
    assert "being read" in cli("sets", "export", "spec.csv", "--out", "spec.csv", status=2).stderr


def test_shown_text_cannot_drive_the_terminal(cli, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"question": "\\u001b[2JWhat?", "answer": 1}', encoding="utf-8")
    assert "\\x1b[2JWhat?" in cli("sets", "show", "a.jsonl").stdout
