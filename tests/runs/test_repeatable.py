"""The same reply gives the same answer, even where its program leaves a tie or the order of rows open."""

from asking import lines, question_file

import gtfsbench

# Every key is tied, so on several threads the first rows are those of whichever thread finishes first.
TIED = """```sql
SELECT string_agg(k::VARCHAR, ' ') FROM (
    SELECT k FROM (FROM range(60000) UNION ALL FROM range(60000, 120000) UNION ALL FROM range(120000, 180000)) t(k)
    GROUP BY k ORDER BY count(*) LIMIT 5
)
```"""


def test_a_tie_is_broken_the_same_way_every_time(tmp_path):
    file = question_file(tmp_path, {"question": "Which come first?", "answer": "none"})
    model = f"baseline:constant={TIED}"
    options = {"recipe": "paper", "language": "sql", "sandbox": "local", "out": tmp_path / "run"}
    gtfsbench.run("ps", file, model=model, repeats=20, concurrency=1, **options)
    answers = [line["answer"] for line in lines(tmp_path / "run")]
    assert (len(answers), len(answers[0].split())) == (20, 5)
    assert len(set(answers)) == 1
