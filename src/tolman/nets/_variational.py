"""Gaussian latents: the pieces of variational autoencoders (Kingma and Welling 2014)."""

from typing import NamedTuple, Self

import jax.numpy as jnp
import jax.random as jr
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray

_LOG_VARIANCES = (-12.0, 8.0)


class Gaussian(NamedTuple):
    """Independent Gaussians, in an array of any shape: a vector of latents, or a map of them."""

    mean: Float[Array, "*batch latent"]
    log_variance: Float[Array, "*batch latent"]

    @classmethod
    def of(cls, outputs: Float[Array, "*batch output"], log_variance: float = 0.0) -> Self:
        """Read an encoder's last axis as the means, then log variances less `log_variance`."""
        mean, spread = jnp.split(outputs, 2, axis=-1)
        return cls(mean, jnp.clip(spread + log_variance, *_LOG_VARIANCES))

    def sample(self, key: PRNGKeyArray, temperature: ArrayLike = 1.0) -> Array:
        """μ + t σ ε, through which gradients reach μ and σ."""
        noise = jr.normal(key, self.mean.shape)
        return self.mean + temperature * jnp.exp(self.log_variance / 2) * noise

    def divergence(self) -> Float[Array, "*batch latent"]:
        """The Kullback-Leibler divergence of each latent from N(0, 1), in nats."""
        return (self.mean**2 + jnp.exp(self.log_variance) - 1 - self.log_variance) / 2

    def product(self, counts: Float[Array, "*group factor"]) -> Self:
        """Products of N(0, 1) and the factors along the first axis, each taken `counts` times.

        Precisions add, and so do means weighted by them (Rakelly et al. 2019).
        """
        precisions = jnp.exp(-self.log_variance)
        total = 1 + counts @ precisions
        return type(self)(counts @ (precisions * self.mean) / total, -jnp.log(total))
