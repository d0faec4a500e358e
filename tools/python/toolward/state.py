"""A key-value store that outlives the call. Needs `state:read` or `state:write`.

Writes are kept only if the call succeeds.
"""

import json
from typing import Any

from ._connection import host
from ._schema import to_json


def get(key: str, default: Any = None) -> Any:
    """The JSON value stored under `key`."""
    stored = host().state_get(key)
    return default if stored is None else json.loads(stored)


def set(key: str, value: Any) -> None:
    """Stores `value` as JSON."""
    host().state_set(key, json.dumps(value, default=to_json).encode())


def delete(key: str) -> None:
    host().state_delete(key)


def keys(prefix: str = "") -> list[str]:
    """The keys that start with `prefix`, in order."""
    return host().state_keys(prefix)
