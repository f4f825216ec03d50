"""A variational autoencoder of pictures, whose latents form a map, so that things stay in place."""

import math
from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from ._convolution import Convolution
from ._deformable import DeformableConvolution
from ._variational import Gaussian

_FIRST_LOG_VARIANCE = -6.0  # Wide noise would drown the untrained encoder's signal.
_OFFSET_PACE = 0.1  # Keeps Adam's first steps from throwing the taps far.
_OUTPUT_GAIN = 0.25  # The sigmoid starts far from saturation.


class ImageVAE(eqx.Module):
    """The cognitive map's visual branch and VAE, for RGB from 0 to 1 with sides that 8 divides.

    Two convolutions and a deformable one, each of stride 2, give a Gaussian for every 8 × 8
    pixels. The decoder mirrors them with transposed convolutions, and ends in a sigmoid.
    """

    down: tuple[Convolution, Convolution]
    deformable: DeformableConvolution
    to_latents: Convolution
    from_latents: Convolution
    up: tuple[Convolution, ...]

    @classmethod
    def he(cls, channels: tuple[int, int, int], latents: int, seed: int) -> Self:
        """Weights scaled for ReLU units, with `latents` at each place of the map."""
        (a, b, c), random = channels, np.random.default_rng(seed)

        def arrays(size: int, inputs: int, outputs: int, gain: float = 1.0) -> tuple[Any, Any]:
            # JAX would take longer to compile these draws than the whole training step.
            weight = random.uniform(-gain, gain, (size, size, inputs, outputs))
            weight *= math.sqrt(6 / (size**2 * inputs))
            return weight.astype(np.float32), np.zeros(outputs, np.float32)

        return cls(
            (Convolution(*arrays(3, 3, a), 2), Convolution(*arrays(3, a, b), 2)),
            DeformableConvolution(*arrays(3, b, c), *arrays(3, b, 2 * 3**2, gain=0), 2),
            Convolution(*arrays(1, c, 2 * latents), 1),
            Convolution(*arrays(3, latents, c), 1),
            tuple(Convolution(*arrays(2, i, 4 * o), 1) for i, o in [(c, b), (b, a), (a, 3)]),
        )

    def encode(self, images: Float[Array, "batch height width 3"]) -> Gaussian:
        """The distribution of the latents, as (batch, height / 8, width / 8, latent)."""
        maps = jax.nn.relu(self.down[0](_rimmed(2 * images - 1), first=True))
        maps = jax.nn.relu(self.down[1](_rimmed(maps)))
        maps = jax.nn.relu(self.deformable(maps, freedom=_OFFSET_PACE))
        return Gaussian.of(self.to_latents(maps), _FIRST_LOG_VARIANCE)

    def decode(
        self, latents: Float[Array, "batch row column latent"]
    ) -> Float[Array, "batch height width 3"]:
        """The pictures that latents stand for."""
        maps = self.from_latents(_rimmed(latents))
        for layer in self.up:
            maps = _doubled(layer(_rimmed(jax.nn.relu(maps))))
        return jax.nn.sigmoid(_OUTPUT_GAIN * maps)

    def loss(
        self, images: Float[Array, "batch height width 3"], beta: float, key: PRNGKeyArray
    ) -> Float[Array, ""]:
        """The mean absolute error of the reconstruction, plus `beta` times the mean divergence."""
        latents = self.encode(images)
        error = jnp.abs(self.decode(latents.sample(key)) - images)
        return error.mean() + beta * latents.divergence().mean()


def _rimmed(maps: Array) -> Array:
    return jnp.pad(maps, [(0, 0), (1, 1), (1, 1), (0, 0)])


def _doubled(maps: Array) -> Array:
    """Four channels become 2 × 2 pixels. After a 2 × 2 convolution, that is a transposed 4 × 4."""
    count, rows, columns, _ = maps.shape
    blocks = maps.reshape(count, rows, columns, 2, 2, -1).swapaxes(2, 3)
    return blocks.reshape(count, 2 * rows, 2 * columns, -1)[:, 1:-1, 1:-1]
