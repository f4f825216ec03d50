"""An attractor memory for patterns."""

from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

_SHARPNESS = 0.25


class HopfieldMemory(eqx.Module):
    """A continuous Hopfield network over patterns of ±1 (Ramsauer et al. 2021)."""

    patterns: Float[Array, "slot pixel"]
    """An empty slot holds zeros."""

    @classmethod
    def of(cls, seen: Float[Array, "sample pixel"], slots: int, novelty: int = 6) -> Self:
        """Store, in order, each pattern that differs from all before in `novelty` pixels."""
        alike = seen @ seen.T > seen.shape[1] - 2 * novelty

        def consider(index: Array, stored: Array) -> Array:
            return stored.at[index].set(~(alike[index] & stored).any())

        stored = jax.lax.fori_loop(0, len(seen), consider, jnp.zeros(len(seen), bool))
        (chosen,) = jnp.nonzero(stored, size=slots, fill_value=len(seen))
        return cls(seen.at[chosen].get(mode="fill", fill_value=0))

    def __call__(
        self, cues: Float[Array, "*batch pixel"], iterations: int = 3
    ) -> Float[Array, "*batch pixel"]:
        """Recall: ξ ← Mᵀ softmax(M ξ / 4), from the cue. No gradient reaches M."""
        patterns = jax.lax.stop_gradient(self.patterns)
        vacancy = jnp.where(patterns.any(axis=1), 0, -1e9)
        for _ in range(iterations):
            cues = jax.nn.softmax(_SHARPNESS * cues @ patterns.T + vacancy) @ patterns
        return cues
