import pytest

from gtfsbench.errors import InputError
from gtfsbench.models.exchange import Reply
from gtfsbench.models.prices import Prices, find_prices


def test_a_reply_costs_its_tokens_unless_it_was_cached():
    prices = find_prices("m", price_in=2, price_out=10)
    assert prices.cost(Reply(prompt_tokens=500_000, completion_tokens=100_000)) == 2
    assert prices.cost(Reply(prompt_tokens=500_000, cached=True)) == 0
    assert find_prices("m") is None


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_prices_come_from_a_file_by_model_unless_flags_give_them(tmp_path, encoding):
    file = tmp_path / "prices.json"
    file.write_text('{"m": {"input": 0.15, "output": 0.6},\r\n"m2": {"input": 1, "output": 2}}', encoding=encoding)
    assert find_prices("m", file=file) == Prices(input=0.15, output=0.6)
    assert find_prices("m", price_in=3, price_out=4, file=file) == Prices(input=3, output=4)
    assert find_prices("local", file=file) == Prices(input=0, output=0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"other": {"input": 1, "output": 1}}', "no prices for m"),
        ('{"m": {"input": 1}}', "unusable"),
        ('{"m": {"input": -1, "output": true}}', "unusable"),
        ('{"m": 3}', "unusable"),
        ('{"m": {"input": 1, "output": 1}, "m": {"input": 2, "output": 1}}', "twice"),
        ("{\nm: 1}", "line 2"),
        ("[]", "has no prices for"),
    ],
)
def test_a_faulty_file_is_refused(tmp_path, text, message):
    (file := tmp_path / "prices.json").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=message):
        find_prices("m", file=file)


def test_one_price_alone_and_a_missing_file_are_refused(tmp_path):
    with pytest.raises(InputError, match="both"):
        find_prices("m", price_in=1)
    with pytest.raises(InputError, match="Cannot read"):
        find_prices("m", file=tmp_path / "none.json")
