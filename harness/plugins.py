"""Users' own recognizers and readers, named on the command line or installed under an entry point.

Nothing here takes a module or file name from a scenario.
"""

from __future__ import annotations

import hashlib
import importlib.util
import inspect
import pkgutil
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from csi import InputError

GROUP = "csi_harness.recognizers"


@dataclass(frozen=True)
class Plugin:
    """A class with `fit` and `predict`, in a form that can be sent to a worker.

    Attributes:
        target: `module:Class` or `/path/file.py:Class`.
        digest: of the class's code, so that an edit is not answered from earlier work.
        extras: which of `unlabelled` and `others` its `fit` takes.
    """

    name: str
    target: str
    digest: str
    extras: tuple[str, ...]

    def make(self, seed: int) -> Any:
        """A fresh instance. A constructor that takes `seed` or `random_state` gets the seed."""
        found = _load(self.target, self.digest)
        takes = inspect.signature(found).parameters
        return found(**{name: seed for name in ("seed", "random_state") if name in takes})


def installed() -> dict[str, str]:
    """The target of each installed plug-in, by name. Nothing is imported."""
    return {point.name: f"{point.module}:{point.attr}" for point in entry_points(group=GROUP)}


def find(target: str) -> Plugin:
    """The recognizer at `module:Class` or `file.py:Class`, or the installed one of that name."""
    located = _located(target)
    found = load_object(target)
    with blamed(target):
        for method in ("fit", "predict"):
            if not callable(getattr(found, method, None)):
                raise InputError(f"it has no {method} method")
        takes = inspect.signature(found.fit).parameters
    extras = tuple(extra for extra in ("unlabelled", "others") if extra in takes)
    return Plugin(target.rpartition(":")[2], located, code_stamp([target]), extras)


def load_object(target: str) -> Any:
    """Import what the user named as `module:name` or `file.py:name`."""
    located, digest = _located(target), code_stamp([target])
    with blamed(target):
        return _load(located, digest)


def code_stamp(targets: Iterable[str]) -> str:
    """A hash of the targets' code: a file with its neighbours, or a whole package."""
    digest = hashlib.sha256()
    for target in targets:
        place = _located(target).rpartition(":")[0]
        with blamed(target):
            for file in _files_of(place):
                digest.update(file.read_bytes())
    return digest.hexdigest()


@contextmanager
def blamed(name: str) -> Iterator[None]:
    """Turn whatever a plug-in raises into one line, with the place in its own code."""
    try:
        yield
    except InputError as error:
        raise InputError(f"plug-in {name}: {error}") from error
    except Exception as error:
        ours = (str(Path(__file__).parent), str(Path(pkgutil.__file__).parent), "<")
        stack = traceback.extract_tb(error.__traceback__)
        theirs = [f for f in stack if not f.filename.startswith(ours)]
        place = f"{theirs[0].filename}:{theirs[0].lineno}: " if theirs else ""
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        raise InputError(f"plug-in {name}: {place}{cause}") from error


def _located(target: str) -> str:
    """The target in a form that means the same in any folder."""
    if ":" not in target and target in (known := installed()):
        return known[target]
    place, _, attribute = target.rpartition(":")
    if not place or not attribute.isidentifier():
        raise InputError(f"plug-in {target}: write it as file.py:Name or module:Name")
    if Path(f"{place}.py").is_file():
        place += ".py"
    return f"{Path(place).expanduser().resolve()}:{attribute}" if place.endswith(".py") else target


def _files_of(place: str) -> list[Path]:
    if place.endswith(".py"):
        if not Path(place).is_file():
            raise InputError("no such file")
        return [Path(place), *sorted(filter(Path.is_file, Path(place).parent.glob("*.py")))]
    if (spec := importlib.util.find_spec(package := place.partition(".")[0])) is None:
        raise InputError(f"no module is called {package}")
    folders = spec.submodule_search_locations
    if folders is None:
        return [Path(spec.origin)] if spec.has_location and spec.origin else []
    return sorted(file for folder in folders for file in Path(folder).rglob("*.py"))


@cache
def _load(target: str, digest: str) -> Any:
    place, _, attribute = target.rpartition(":")
    if not place.endswith(".py"):
        return pkgutil.resolve_name(target)
    if (folder := str(Path(place).parent)) not in sys.path:
        sys.path.append(folder)  # As for a script, the file may import its neighbours.
    module = sys.modules[f"plugin_{digest}"] = ModuleType(f"plugin_{digest}")
    module.__file__ = place
    # Compiled afresh: Python's own cache misses an edit made within the same second.
    exec(compile(Path(place).read_bytes(), place, "exec", dont_inherit=True), vars(module))
    if not hasattr(module, attribute):
        raise InputError(f"the file defines no {attribute}")
    return getattr(module, attribute)
