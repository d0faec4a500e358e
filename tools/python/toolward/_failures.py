"""Words an exception that a tool did not catch."""

import traceback
import urllib.error
from collections.abc import Iterator
from contextlib import suppress

from ._connection import RequestError

# Where `toolward build` shows the project and its packages to the interpreter.
PROJECT = "/0"
PACKAGES = "/1"

_SDK = f"{PROJECT}/toolward/"
_MAX_BODY_CHARACTERS = 2000


class NativeCodeError(ModuleNotFoundError):
    """Raised by the stand-in that `toolward build` leaves for a package's compiled module."""

    def __init__(self, module: str) -> None:
        package = module.partition(".")[0]
        super().__init__(
            f"{package} needs compiled C code, which a component cannot hold: "
            "run it as a confined server under [servers] in toolward.toml (docs/federation.md)",
            name=module,
        )


def with_body(message: str, body: str) -> str:
    """An error's body usually says what to correct."""
    body = body.strip()
    excerpt = body[:_MAX_BODY_CHARACTERS] + ("…" if len(body) > _MAX_BODY_CHARACTERS else "")
    return f"{message}: {excerpt}" if body else message


def is_authors(file: str) -> bool:
    return file.startswith(f"{PROJECT}/") and not file.startswith(_SDK)


def causes(error: BaseException) -> Iterator[BaseException]:
    """The error, and then what led to it."""
    seen: list[BaseException] = []
    cause: BaseException | None = error
    while cause is not None and not any(cause is earlier for earlier in seen):
        seen.append(cause)
        yield cause
        cause = cause.__cause__ or cause.__context__


def native_cause(error: BaseException) -> NativeCodeError | None:
    """Packages such as numpy answer a missing module with a page of advice that does not apply here."""
    found = (cause for cause in causes(error) if isinstance(cause, NativeCodeError))
    return next(found, None) if isinstance(error, ImportError) else None


def describe(error: BaseException) -> str:
    """The author's file and line, then what went wrong."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if is_authors(frame.filename)]
    place = f"{frames[-1].filename.removeprefix(f'{PROJECT}/')}:{frames[-1].lineno}: " if frames else ""
    if native := native_cause(error):
        return f"{place}{native}"
    # Some clients wrap the gateway's answer in an error with no words of its own.
    message = str(error) or next((str(cause) for cause in causes(error) if isinstance(cause, RequestError)), "")
    summary = f"{type(error).__name__}: {message}" if message else type(error).__name__
    return with_body(place + summary, _http_body(error))


def trace(error: BaseException) -> str:
    """The traceback, less the SDK's frames, and less those causes that stayed inside a library."""
    reports: list[str] = []
    for cause in causes(error):
        report = traceback.TracebackException.from_exception(cause)
        if cause is error or any(is_authors(frame.filename) for frame in report.stack):
            report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(_SDK)]
            reports.insert(0, "".join(report.format(chain=False)))
    text = "\nwhich led to:\n".join(reports)
    return text.replace(f'File "{PROJECT}/', 'File "').replace(f'File "{PACKAGES}/', 'File "site-packages/')


def _http_body(error: BaseException) -> str:
    """The body behind an error status from urllib, requests or httpx, if it can still be read."""
    with suppress(Exception):
        if isinstance(error, urllib.error.HTTPError):
            return error.read(4 * _MAX_BODY_CHARACTERS).decode(errors="replace")
        response = getattr(error, "response", None)
        if response is not None and response.status_code >= 400:
            return str(response.text)
    return ""
