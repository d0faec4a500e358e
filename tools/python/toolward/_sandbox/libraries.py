"""Fits the standard library, and a few much-used packages, to a sandbox with no sockets or threads."""

import asyncio
import importlib
import importlib.util
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from .. import _sockets

# What each package would import in every call, from source, were it not in the snapshot already.
_LATE_IMPORTS = {
    "asyncio": ["encodings.idna"],
    "httpx": ["httpcore", "httpcore._backends.anyio", "certifi"],
    "httpx2": ["httpcore2", "httpcore2._backends.anyio"],
    "requests": ["netrc"],
    "zoneinfo": ["importlib.resources.readers", "tzdata.zoneinfo"],
}


def _submit_inline(self: ThreadPoolExecutor, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
    future: Future[Any] = Future()
    try:
        future.set_result(function(*args, **kwargs))
    except Exception as error:
        future.set_exception(error)
    return future


async def _run_inline(function: Callable[..., Any], args: tuple[Any, ...], *_: object, **__: object) -> Any:
    return function(*args)


async def _no_threads_to_join(*_: object, **__: object) -> None:
    """asyncio would start a thread to wait for the others."""


def prepare() -> None:
    """Comes before the project is imported."""
    for module, name, replacement in _sockets.REPLACEMENTS:
        setattr(module, name, replacement)
    # Without this, python-dotenv and others take the interpreter for an interactive one.
    sys.modules["__main__"].__file__ = __file__
    # Work that is handed to a pool of threads is done on the spot.
    ThreadPoolExecutor.submit = _submit_inline  # type: ignore[assignment]
    asyncio.BaseEventLoop.shutdown_default_executor = _no_threads_to_join  # type: ignore[method-assign]
    if importlib.util.find_spec("anyio"):
        backend = importlib.import_module("anyio._backends._asyncio").AsyncIOBackend
        backend.run_sync_in_worker_thread = staticmethod(_run_inline)


def finish() -> None:
    """Comes after the project has been imported."""
    for package, modules in _LATE_IMPORTS.items():
        for module in modules if package in sys.modules else ():
            if importlib.util.find_spec(module.partition(".")[0]):
                importlib.import_module(module)
    # dateutil 2 looks in the system's folders, then unpacks a whole archive of zones.
    if "dateutil.tz" in sys.modules and "dateutil._tzdata_impl" not in sys.modules:
        importlib.import_module("dateutil.zoneinfo").get_zonefile_instance()
