"""Pytrees of arrays in safetensors files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jax
import jax.random as jr
import numpy as np
import safetensors
import safetensors.numpy

from tolman.data import InputError, replacing


def on_host(tree: Any) -> Any:
    """The same tree as NumPy arrays, with each random key as its raw words."""
    return jax.device_get(jax.tree.map(lambda x: jr.key_data(x) if _is_key(x) else x, tree))


def save_tree(path: Path, tree: Any, note: str = "") -> None:
    """Write each leaf under its path, such as `weights.encoder.bias`, with a text beside them."""
    arrays = {name: np.asarray(leaf, order="C") for name, leaf in _named(on_host(tree)).items()}
    with replacing(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(arrays, {"note": note}))


def load_note(path: Path) -> str:
    """The text that `save_tree` wrote."""
    with _opened(path) as file:
        return (file.metadata() or {}).get("note", "")


def load_tree(path: Path, like: Any) -> Any:
    """The arrays that `save_tree` wrote, in the structure and shapes of `like`."""
    leaves = []
    with _opened(path) as file:
        for name, leaf in _named(like).items():
            array = file.get_tensor(name)
            leaves.append(jr.wrap_key_data(array) if _is_key(leaf) else array)
            if (leaves[-1].shape, leaves[-1].dtype) != (leaf.shape, leaf.dtype):
                raise InputError(f"{path} does not fit these settings: `{name}` has another shape.")
    return jax.tree.unflatten(jax.tree.structure(like), leaves)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            yield file
    except (OSError, safetensors.SafetensorError) as error:
        raise InputError(f"{path} is missing or damaged: {error}.") from None


def _named(tree: Any) -> dict[str, Any]:
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator="."): leaf for path, leaf in leaves}


def _is_key(leaf: Any) -> bool:
    return jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key)
