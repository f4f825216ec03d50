"""Setting frozen parts of the weights aside, by name."""

from fnmatch import fnmatchcase

import jax
import jax.numpy as jnp
from jaxtyping import Array

from tolman.core import Weights
from tolman.data import InputError, suggest


def unfrozen(weights: Weights, frozen: tuple[str, ...]) -> dict[str, Array]:
    """The arrays outside the `frozen` parts, by paths such as `hidden.0.bias`."""
    arrays = _named(weights)
    held = set()
    for part in frozen:
        found = {name for name in arrays if fnmatchcase(f"{name}.", f"{part}.*")}
        if not found:
            paths = [name.split(".") for name in arrays]
            parts = {".".join(path[: n + 1]) for path in paths for n in range(len(path))}
            raise InputError(
                f"`frozen` names `{part}`, which is no part of the agent's weights. "
                + suggest(part, sorted(parts))
            )
        held |= found
    return {name: array for name, array in arrays.items() if name not in held}


def trainable(weights: Weights, frozen: tuple[str, ...]) -> dict[str, Array]:
    """The unfrozen arrays that can have a gradient."""
    arrays = unfrozen(weights, frozen).items()
    return {name: array for name, array in arrays if jnp.issubdtype(array.dtype, jnp.floating)}


def replaced(weights: Weights, arrays: dict[str, Array]) -> Weights:
    """The weights with these arrays in place of their own."""
    return jax.tree.unflatten(jax.tree.structure(weights), (_named(weights) | arrays).values())


def _named(weights: Weights) -> dict[str, Array]:
    leaves = jax.tree.leaves_with_path(weights)
    return {jax.tree_util.keystr(path, simple=True, separator="."): leaf for path, leaf in leaves}
