"""Losses, as pure functions of arrays."""

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float


def surrogate_loss(
    log_ratio: Float[Array, " *step"], advantage: Float[Array, " *step"], clip: ArrayLike
) -> Float[Array, ""]:
    """−mean(min(ρ A, clip(ρ, 1 ± ε) A)) (Schulman et al. 2017, equation 7)."""
    ratio = jnp.exp(log_ratio)
    return -jnp.minimum(ratio * advantage, jnp.clip(ratio, 1 - clip, 1 + clip) * advantage).mean()


def value_loss(
    value: Float[Array, " *step"],
    old_value: Float[Array, " *step"],
    target: Float[Array, " *step"],
    clip: ArrayLike,
) -> Float[Array, ""]:
    """Half the mean squared error, with no gain from moving a value by more than `clip`."""
    clipped = old_value + jnp.clip(value - old_value, -1 * clip, clip)
    return 0.5 * jnp.maximum((value - target) ** 2, (clipped - target) ** 2).mean()
