"""Run these with `pytest`. Nothing has to be built first."""

import pytest
from tool import count_words

from toolward import InvalidInput
from toolward.testing import FakeHost


def test_it_counts_words() -> None:
    # The fake stands in for HTTP, state and other tools. To answer a request, first say:
    #   host.reply("GET", "https://example.com/*", json={"answer": 42})
    with FakeHost(state={}) as host:
        assert count_words("hello there") == "hello there (words: 2)"
    assert host.requests == []
    assert host.state == {}


def test_it_refuses_an_empty_text() -> None:
    with pytest.raises(InvalidInput, match="no words"):
        count_words(" ")
