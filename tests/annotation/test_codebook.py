import pytest
from failures import answered, run_of

from gtfsbench.annotation.annotator import Annotator


def test_a_studys_codebook_stays_with_the_run(cli, tmp_path):
    run = run_of(tmp_path / "run", answered("q1", "Who knows?"))
    codebook = '["Missed holiday"]\ndefinition = "Été; it ignores calendar_dates."\n[other]\n'
    (tmp_path / "study.toml").write_text(codebook, encoding="utf-8-sig", newline="\r\n")
    assert cli("annotate", "run", "--codebook", "study.toml", "--json").json["suggested"] == {}
    codebook = Annotator(run, "second").codebook
    assert (list(codebook), codebook["missed-holiday"].definition[:3]) == (["missed-holiday", "other"], "Été")

    (tmp_path / "own.csv").write_text("id,label\nq1,logic\n")
    assert "Choose from missed-holiday, other" in cli("annotate", "run", "--import", "own.csv", status=2).stderr
    (tmp_path / "own.csv").write_text("id,label\nq1,Missed holiday\n")
    assert cli("annotate", "run", "--import", "own.csv", "--json").json["errors"] == {"missed-holiday": 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "at least one"),
        ("[a]\n[A]", "none twice"),
        ("[a]\nmeaning = 'x'", "only a definition and an example"),
        ("['<b>']", "cannot name a category"),
        ("a,b", "not TOML"),
    ],
)
def test_a_bad_codebook_is_refused_and_not_stored(cli, tmp_path, text, message):
    run = run_of(tmp_path / "run", answered("q1"))
    (tmp_path / "study.toml").write_text(text)
    assert message in cli("annotate", "run", "--codebook", "study.toml", "--json", status=2).json["error"]
    assert "miscount" in Annotator(run, "first").codebook
