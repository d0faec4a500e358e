"""Makes up for the two ways in which starting from a snapshot differs from starting Python.

The library's folders are gone when a call runs, and whatever was seeded at build time stays seeded.
"""

import importlib.abc
import importlib.machinery
import importlib.util
import linecache
import random
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

# `toolward build` gives the project as the first search path and its dependencies as the second.
_DEPENDENCIES = "/1"
_OF_NO_USE = {"curses", "ensurepip", "idlelib", "pydoc_data", "test", "tkinter", "turtle", "turtledemo", "venv"}

_unseeded: dict[int, random.Random] = {}


@contextmanager
def noting_unseeded_generators() -> Iterator[None]:
    """Remembers each `random.Random()` made meanwhile. The runtime reseeds only the module's own."""
    original = random.Random.seed

    def seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        _unseeded.pop(id(self), None)
        if a is None:
            _unseeded[id(self)] = self
        original(self, a, version)

    random.Random.seed = seed  # type: ignore[method-assign]
    try:
        yield
    finally:
        random.Random.seed = original  # type: ignore[method-assign]


def reseed() -> None:
    for generator in _unseeded.values():
        generator.seed()


class _StoredModules(importlib.abc.SourceLoader):
    """Imports from compressed source that is kept in the snapshot."""

    def __init__(self) -> None:
        self._files: dict[str, str] = {}
        self._sources: dict[str, bytes] = {}
        self.folders: list[str] = []

    def store(self, folder: Path, package: str = "") -> None:
        self.folders.append(str(folder))
        for path in folder.iterdir():
            name = package + path.stem
            if "." in path.stem or path.stem == "__pycache__" or name in _OF_NO_USE:
                continue
            if path.is_dir() and not path.suffix:
                self._files[name] = str(path / "__init__.py")
                self.store(path, name + ".")
            elif path.suffix == ".py":
                name = package[:-1] if path.stem == "__init__" else name
                if name not in sys.modules:
                    self._files[name] = str(path)
                    self._sources[str(path)] = zlib.compress(path.read_bytes(), 1)

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        return importlib.util.spec_from_loader(fullname, self) if fullname in self._files else None

    def get_filename(self, fullname: str | None = None) -> str:
        return self._files[fullname or ""]

    def get_data(self, path: str) -> bytes:
        if path in self._sources:
            return zlib.decompress(self._sources[path])
        if path.endswith("/__init__.py"):
            return b""  # A namespace package.
        raise FileNotFoundError(f"{path}: data files are not built into a tool; read it while the module is imported")


def keep_importable() -> None:
    """Lets a call import what nothing has imported yet, as codecs and `strptime` do on first use."""
    modules = _StoredModules()
    modules.store(Path(_DEPENDENCIES))
    modules.store(Path(random.__file__).parent)
    sys.meta_path.insert(sys.meta_path.index(importlib.machinery.PathFinder), modules)
    # These folders existed only during the build. The host would report a look into one as a refusal.
    sys.path.clear()
    sys.path_importer_cache.update(dict.fromkeys([*sys.path_importer_cache, *modules.folders]))
    linecache.clearcache()
    linecache.updatecache = lambda filename, module_globals=None: []
    sys.dont_write_bytecode = True
