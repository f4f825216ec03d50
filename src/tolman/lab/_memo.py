"""Keeping measurements in the run folder, for as long as they would come out the same."""

import hashlib
import inspect
import io
import json
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import filelock
import h5py
import xarray as xr

import tolman.analysis

from ._folder import MEASURES
from ._sealed import DamagedError, load_sealed, save_sealed, sound_content
from ._tables import Table


def remembered(
    folder: Path, function: Callable[..., xr.Dataset], subject: Any, state: Any, options: Table
) -> xr.Dataset:
    """`function(subject, **options)`, from the folder if it was stored for the same `state`.

    Only tolman's own functions are stored. What another depends on cannot be known.
    """
    if not function.__module__.startswith("tolman."):
        return function(subject, **options)
    path, fingerprint = _path(folder, function), _fingerprint(function, state, options)
    with suppress(DamagedError):
        stored = load_sealed(path)
        if stored.attrs.pop("fingerprint", None) == fingerprint:
            return stored
    result = function(subject, **options)
    # The same measure may be under way with other options.
    with filelock.FileLock(path.with_name(".lock")):
        save_sealed(path, result.assign_attrs(fingerprint=fingerprint))
    return result


def is_remembered(folder: Path, function: Callable[..., Any], state: Any, options: Table) -> bool:
    """Whether `remembered` would only read."""
    if not function.__module__.startswith("tolman."):
        return False
    try:
        content = sound_content(_path(folder, function))
    except DamagedError:
        return False
    with h5py.File(io.BytesIO(content)) as file:
        return file.attrs.get("fingerprint") == _fingerprint(function, state, options)


def _path(folder: Path, function: Callable[..., Any]) -> Path:
    return folder / MEASURES / f"{function.__name__}.nc"


def _fingerprint(function: Callable[..., Any], state: Any, options: Table) -> str:
    described = json.dumps([_code_of(function), state, options], sort_keys=True)
    return hashlib.sha256(described.encode()).hexdigest()


@cache
def _code_of(function: Callable[..., Any]) -> str:
    """A digest of the release, the analyses, the function's file, and its neighbours.

    The neighbours are the files of its own subpackage from which it imports functions or classes.
    """
    family = ".".join(function.__module__.split(".")[:3]) + "."
    modules = {str(getattr(used, "__module__", "")) for used in function.__globals__.values()}
    neighbours = [sys.modules[name].__file__ for name in modules if name.startswith(family)]
    paths = [*Path(tolman.analysis.__file__).parent.glob("*.py"), *map(Path, map(str, neighbours))]
    texts = [version("tolman").encode(), Path(inspect.getfile(function)).read_bytes()]
    texts += [path.read_bytes() for path in sorted(paths)]
    return hashlib.sha256(b"".join(texts)).hexdigest()
