import pytest

from gtfsbench.formats.urls import public_url


@pytest.mark.parametrize(
    ("url", "public"),
    [
        ("https://example.org/feed.zip", "https://example.org/feed.zip"),
        ("https://example.org:8443/@city/feed.zip", "https://example.org:8443/@city/feed.zip"),
        ("https://example.org/f?code=SECRET&v=2", "https://example.org/f?code=...&v=..."),
        ("https://example.org/f?SECRET#SECRET", "https://example.org/f?..."),
        ("https://example.org?mail=me@SECRET", "https://example.org?mail=..."),
        ("https://me:SE@CRET@example.org/f", "https://example.org/f"),
        ("https://me:SE/CR?ET@example.org/f", "https://example.org/f"),
    ],
)
def test_a_public_url_has_no_login_and_no_query_value(url, public):
    assert public_url(url) == public
