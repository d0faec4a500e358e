"""Keeps the project, its packages and the standard library in the snapshot, since their folders are gone in a call.

All of them can be imported. The project and the packages can also be read, with `open`, `os` and what builds on those.
"""

import builtins
import errno
import importlib.machinery
import importlib.util
import io
import linecache
import os
import stat
import sys
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Self

from .._failures import PACKAGES, PROJECT, is_authors

_STANDARD_LIBRARY = os.path.dirname(linecache.__file__)
_UNUSED_FOLDERS = {
    f"{_STANDARD_LIBRARY}/{name}"
    for name in ("config-3.14-wasm32-wasi", "curses", "ensurepip", "idlelib", "pydoc_data", "tkinter", "turtledemo")
} | {f"{PACKAGES}/bin"}
_UNUSED_ENDINGS = (".pyc", ".pyi", ".so", ".a", ".c", ".h", ".pyx")

_real_open = builtins.open
_real_stat = os.stat
_real_lstat = os.lstat
_real_listdir = os.listdir
_real_scandir = os.scandir
_real_access = os.access


@dataclass(frozen=True, slots=True)
class _File:
    compressed: bytes
    size: int

    def read(self) -> bytes:
        return zlib.decompress(self.compressed)


_files: dict[str, _File] = {}
_folders: dict[str, list[str]] = {}


def _store(folder: str, imported: set[str | None]) -> None:
    names = _folders[folder] = []
    with _real_scandir(folder) as entries:
        listed = sorted((entry.name, entry.is_dir()) for entry in entries)
    for name, is_folder in listed:
        path = f"{folder}/{name}"
        if name == "__pycache__" or path in _UNUSED_FOLDERS:
            continue
        if is_folder:
            _store(path, imported)
        elif is_authors(path) or not (path in imported or name.endswith(_UNUSED_ENDINGS)):
            with _real_open(path, "rb") as file:
                data = file.read()
            _files[path] = _File(zlib.compress(data, 1), len(data))
        else:
            continue
        names.append(name)


def _stored_path(path: Any) -> str | None:
    """The path's normal form, if it is ours to answer for."""
    if isinstance(path, int) or path is None:
        return None
    normal = os.path.normpath(os.fsdecode(path))
    first = normal.lstrip("/").partition("/")[0]
    if normal.startswith("/"):
        return normal if f"/{first}" in _folders and first != _STANDARD_LIBRARY[1:] else None
    # Relative paths start in the project, as they do when it is run from its folder. A granted folder comes first.
    is_in_project = first in _folders[PROJECT] and os.getcwd() == "/" and not _is_granted(first)
    return f"{PROJECT}/{normal}" if is_in_project else None


def _is_granted(name: str) -> bool:
    try:
        return name in _real_listdir("/")
    except OSError:
        return False  # The build has no root folder.


def _error(code: int, path: Any) -> OSError:
    return OSError(code, os.strerror(code), os.fspath(path))


def _open(file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
    stored = _stored_path(file)
    if stored is None:
        return _real_open(file, mode, *args, **kwargs)
    if set(mode) & set("wax+"):
        raise _error(errno.EROFS, file)
    if stored not in _files:
        raise _error(errno.EISDIR if stored in _folders else errno.ENOENT, file)
    content = io.BytesIO(_files[stored].read())
    content.name = os.fspath(file)
    options = dict(zip(("buffering", "encoding", "errors", "newline"), args, strict=False)) | kwargs
    if "b" in mode:
        return io.BufferedReader(content)
    return io.TextIOWrapper(content, options.get("encoding"), options.get("errors"), options.get("newline"))


def _status(stored: str, asked: Any) -> os.stat_result:
    if stored in _folders:
        return os.stat_result((stat.S_IFDIR | 0o555, abs(hash(stored)), 0, 1, 0, 0, 0, 0, 0, 0))
    if stored in _files:
        return os.stat_result((stat.S_IFREG | 0o444, abs(hash(stored)), 0, 1, 0, 0, _files[stored].size, 0, 0, 0))
    raise _error(errno.ENOENT, asked)


def _stat(path: Any, **options: Any) -> os.stat_result:
    stored = _stored_path(path)
    return _real_stat(path, **options) if stored is None else _status(stored, path)


def _lstat(path: Any, **options: Any) -> os.stat_result:
    stored = _stored_path(path)
    return _real_lstat(path, **options) if stored is None else _status(stored, path)


def _access(path: Any, mode: int, **options: Any) -> bool:
    stored = _stored_path(path)
    if stored is None:
        return _real_access(path, mode, **options)
    return (stored in _files or stored in _folders) and not mode & os.W_OK


def _listdir(path: Any = None) -> list[Any]:
    stored = _stored_path(path)
    if stored is None:
        return _real_listdir(path)
    if stored not in _folders:
        raise _error(errno.ENOTDIR if stored in _files else errno.ENOENT, path)
    return list(_folders[stored])


@dataclass(frozen=True)
class _FolderEntry:
    """As much of `os.DirEntry` as walking and globbing use."""

    name: str
    path: str

    def __fspath__(self) -> str:
        return self.path

    def is_dir(self, *, follow_symlinks: bool = True) -> bool:
        return _stored_path(self.path) in _folders

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        return not self.is_dir()

    def is_symlink(self) -> bool:
        return False

    is_junction = is_symlink

    def stat(self, *, follow_symlinks: bool = True) -> os.stat_result:
        return _stat(self.path)


class _Scan:
    def __init__(self, folder: str) -> None:
        self._entries = iter([_FolderEntry(name, os.path.join(folder, name)) for name in _listdir(folder)])

    def __iter__(self) -> Iterator[_FolderEntry]:
        return self._entries

    def __next__(self) -> _FolderEntry:
        return next(self._entries)

    def __enter__(self) -> Self:
        return self

    def close(self, *_: object) -> None:
        """Nothing is open."""

    __exit__ = close


def _scandir(path: Any = None) -> Any:
    return _real_scandir(path) if _stored_path(path) is None else _Scan(os.fsdecode(path))


class _Loader(importlib.machinery.SourceFileLoader):
    def get_data(self, path: str) -> bytes:
        if (file := _files.get(os.path.normpath(path))) is None:
            raise _error(errno.ENOENT, path)
        return file.read()

    def path_stats(self, path: str) -> dict[str, Any]:
        """Raising is how a loader says that it has no cached bytecode."""
        raise _error(errno.ENOENT, path)


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        stems = [f"{folder}/{name.rpartition('.')[2]}" for folder in path or (_STANDARD_LIBRARY, PROJECT, PACKAGES)]
        for file in (file for stem in stems for file in (f"{stem}/__init__.py", f"{stem}.py") if file in _files):
            return importlib.util.spec_from_file_location(name, file, loader=_Loader(name, file))
        if not (portions := [stem for stem in stems if stem in _folders]):
            return None
        namespace = importlib.machinery.ModuleSpec(name, None, is_package=True)
        namespace.submodule_search_locations = portions
        return namespace


def _source_lines(filename: str, module_globals: object = None) -> list[str]:
    file = _files.get(filename)
    return file.read().decode("utf-8-sig", "replace").splitlines(keepends=True) if file else []


def intercept() -> None:
    """Comes before the project is imported, since a module may keep its own reference to these functions."""
    _store(PROJECT, set())
    builtins.open = io.open = sys.modules["_io"].open = _open  # type: ignore[attr-defined]
    vars(os).update(stat=_stat, lstat=_lstat, access=_access, listdir=_listdir, scandir=_scandir)


def store() -> None:
    """Reads the libraries, just before the snapshot. A module's source is left out once it has been imported."""
    imported = {getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())}
    for root in (PACKAGES, _STANDARD_LIBRARY):
        _store(root, imported)
    sys.meta_path.insert(sys.meta_path.index(importlib.machinery.PathFinder), _Finder)
    # importlib.metadata searches these. Python's own finder must not: the host would report that as a refusal.
    sys.path[:] = [PROJECT, PACKAGES]
    sys.path_importer_cache.update(dict.fromkeys([*sys.path_importer_cache, *_folders]))
    linecache.clearcache()
    linecache.updatecache = _source_lines
    sys.dont_write_bytecode = True
