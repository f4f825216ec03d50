"""Keeping measurements in the run folder, for as long as they would come out the same."""

import hashlib
import inspect
import json
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import xarray as xr

import tolman.analysis
from tolman.data import InputError, load_dataset, save_dataset


class Memo:
    """The stored result of one function, for some inputs."""

    def __init__(
        self, folder: Path, function: Callable[..., xr.Dataset], inputs: Mapping[str, Any]
    ) -> None:
        self._path = folder / "measures" / f"{function.__name__}.nc"
        described = json.dumps([_code_of(function), inputs], sort_keys=True)
        self._fingerprint = hashlib.sha256(described.encode()).hexdigest()

    def recall(self) -> xr.Dataset | None:
        """The result, unless it is missing, damaged, or from other code or inputs."""
        with suppress(InputError):
            stored = load_dataset(self._path)
            if stored.attrs.pop("fingerprint", None) == self._fingerprint:
                return stored
        return None

    def keep(self, result: xr.Dataset) -> xr.Dataset:
        """Store a result, and pass it on."""
        save_dataset(self._path, result.assign_attrs(fingerprint=self._fingerprint))
        return result


@cache
def _code_of(function: Callable[..., Any]) -> str:
    """A digest of the release, the analyses, the function's file or cell, and its neighbours.

    The neighbours are the files of its own subpackage from which it imports functions or classes.
    """
    family = ".".join(function.__module__.split(".")[:3]) + "."
    modules = {str(getattr(used, "__module__", "")) for used in function.__globals__.values()}
    neighbours = [sys.modules[name].__file__ for name in modules if name.startswith(family)]
    paths = [*Path(tolman.analysis.__file__).parent.glob("*.py"), *map(Path, map(str, neighbours))]
    texts = [version("tolman").encode(), "".join(inspect.findsource(function)[0]).encode()]
    texts += [path.read_bytes() for path in sorted(paths)]
    return hashlib.sha256(b"".join(texts)).hexdigest()
