"""Keeping measurements in the run folder, for as long as they would come out the same."""

import hashlib
import inspect
import json
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import xarray as xr

import tolman.analysis
from tolman.data import InputError, load_dataset, save_dataset

from ._tables import Table


def remembered(
    folder: Path, function: Callable[..., xr.Dataset], subject: Any, state: Any, options: Table
) -> xr.Dataset:
    """`function(subject, **options)`, from the folder if it was stored for the same `state`.

    Only tolman's own functions are stored. What another depends on cannot be known.
    """
    if not function.__module__.startswith("tolman."):
        return function(subject, **options)
    path = folder / "measures" / f"{function.__name__}.nc"
    described = json.dumps([_code_of(function), state, options], sort_keys=True)
    fingerprint = hashlib.sha256(described.encode()).hexdigest()
    with suppress(InputError):
        stored = load_dataset(path)
        if stored.attrs.pop("fingerprint", None) == fingerprint:
            return stored
    result = function(subject, **options)
    save_dataset(path, result.assign_attrs(fingerprint=fingerprint))
    return result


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
