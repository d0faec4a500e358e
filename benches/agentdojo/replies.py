"""Groups a task's calls into the replies of a model that makes neighbouring calls together where it can."""

from collections.abc import Iterator
from typing import Any

from gate import Call

READING_VERBS = ("get_", "read_", "search_", "list_", "check_")


def values_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from values_in(item)
    elif value is not None:
        yield str(value).lower()


def needs_result(call: Call, earlier: Call, result: str, known: str) -> bool:
    """Whether `call` must wait for the result of `earlier`. `known` is all that the model has read before both."""
    new_values = {value for value in values_in(call.arguments) if value not in known}
    if earlier.tool.startswith(READING_VERBS):
        # What was read may decide whether to act at all, and any new value may have been worked out from it.
        return bool(new_values) or not call.tool.startswith(READING_VERBS)
    # A change hands back at most something to refer to, such as the id of a new file.
    return any(value in result.lower() for value in new_values - set(values_in(earlier.arguments)))


def group_into_replies(prompt: str, calls: list[Call], results: list[str]) -> list[list[Call]]:
    replies: list[list[tuple[Call, str]]] = [[]]
    known = prompt.lower()
    for call, result in zip(calls, results, strict=True):
        if any(needs_result(call, earlier, its_result, known) for earlier, its_result in replies[-1]):
            known += "".join(its_result.lower() for _, its_result in replies[-1])
            replies.append([])
        replies[-1].append((call, result))
    return [[call for call, _ in reply] for reply in replies if reply]
