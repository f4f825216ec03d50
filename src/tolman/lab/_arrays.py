"""Pytrees of arrays in safetensors files."""

from pathlib import Path
from typing import Any

import jax
import numpy as np
import safetensors
import safetensors.numpy

from tolman.data import InputError, replacing


def save_tree(path: Path, tree: Any, note: str = "") -> None:
    """Write each leaf under its path, such as `weights.encoder.bias`, with a text beside them."""
    arrays = {
        name: np.asarray(jax.random.key_data(leaf) if _is_key(leaf) else leaf, order="C")
        for name, leaf in _named(tree).items()
    }
    with replacing(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(arrays, {"note": note}))


def load_tree(path: Path, like: Any) -> tuple[Any, str]:
    """Read what `save_tree` wrote, into the structure and shapes of `like`."""
    expected = _named(like)
    try:
        with safetensors.safe_open(path, "numpy") as file:
            note = (file.metadata() or {}).get("note", "")
            leaves = [
                jax.random.wrap_key_data(array) if _is_key(leaf) else array
                for name, leaf in expected.items()
                for array in [file.get_tensor(name)]
            ]
    except (OSError, safetensors.SafetensorError) as error:
        raise InputError(f"{path} is missing or damaged: {error}.") from None
    for (name, leaf), found in zip(expected.items(), leaves, strict=True):
        if (found.shape, found.dtype) != (leaf.shape, leaf.dtype):
            raise InputError(f"{path} does not fit these settings: `{name}` has another shape.")
    return jax.tree.unflatten(jax.tree.structure(like), leaves), note


def _named(tree: Any) -> dict[str, Any]:
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator="."): leaf for path, leaf in leaves}


def _is_key(leaf: Any) -> bool:
    return jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key)
