"""A key-value store that outlives the call. Needs `state:read` or `state:write`.

Writes are kept only if the call succeeds.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from componentize_py_types import Err
from wit_world.imports import state as wit

from ._results import Retryable, ToolError
from ._schema import to_json


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except Err as error:
        kind = Retryable if isinstance(error.value, wit.Error_Unavailable) else ToolError
        raise kind(error.value.value) from None


def get(key: str, default: Any = None) -> Any:
    """The JSON value stored under `key`."""
    with _explained():
        stored = wit.get(key)
    return default if stored is None else json.loads(stored)


def set(key: str, value: Any) -> None:
    """Stores `value` as JSON."""
    with _explained():
        wit.set(key, json.dumps(value, default=to_json).encode())


def delete(key: str) -> None:
    with _explained():
        wit.delete(key)


def keys(prefix: str = "") -> list[str]:
    """The keys that start with `prefix`, in order."""
    with _explained():
        return wit.keys(prefix)
