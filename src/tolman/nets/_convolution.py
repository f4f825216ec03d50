"""The convolution layer, with a gradient that stays fast inside a compiled loop on a CPU."""

import math
from functools import partial
from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from ._dense import suits_cpu_kernels


class Convolution(eqx.Module):
    """An unpadded convolution and a bias, for images with any leading axes."""

    weight: Float[Array, "size size input output"]
    bias: Float[Array, " output"]
    stride: int = eqx.field(static=True)

    @classmethod
    def he(cls, size: int, inputs: int, outputs: int, stride: int, key: PRNGKeyArray) -> Self:
        """Weights scaled for ReLU units (He et al. 2015), and zero biases."""
        weight = jax.nn.initializers.he_uniform()(key, (size, size, inputs, outputs))
        return cls(weight, jnp.zeros(outputs), stride)

    def __call__(
        self, images: Float[Array, "*batch height width input"], *, first: bool = False
    ) -> Float[Array, "*batch row column output"]:
        """Apply the layer. A `first` layer passes its images no gradient."""
        maps = convolve(images.reshape(-1, *images.shape[-3:]), self.weight, self.stride, first)
        return maps.reshape(*images.shape[:-3], *maps.shape[1:]) + self.bias


def convolve(
    images: Float[Array, "batch height width input"],
    weight: Float[Array, "size size input output"],
    stride: int,
    first: bool = False,
) -> Float[Array, "batch row column output"]:
    """The unpadded cross-correlation. A `first` one passes its images no gradient.

    On a CPU, XLA's own gradient runs tens of times slower within a loop, so kernels stand in.
    """
    images = jax.lax.stop_gradient(images) if first else images
    size, other_size, inputs, _ = weight.shape
    fits = size == other_size <= min(images.shape[1:3]) and images.shape[3:] == (inputs,)
    is_float32 = images.dtype == weight.dtype == jnp.float32
    if fits and is_float32 and stride > 0 and suits_cpu_kernels(32):  # Outputs get padded to suit.
        return _fast(images, weight, stride, first)
    axes = ("NHWC", "HWIO", "NHWC")
    return jax.lax.conv_general_dilated(images, weight, (stride, stride), "VALID", None, None, axes)


@partial(jax.custom_vjp, nondiff_argnums=(2, 3))
def _fast(images: Array, weight: Array, stride: int, first: bool) -> Array:
    from ._cpu._convolution import convolution_forward

    size, outputs = len(weight), weight.shape[-1]
    places = (len(images), *((side - size) // stride + 1 for side in images.shape[1:3]))
    matrix = _padded(weight.reshape(-1, outputs))
    shapes = [(math.prod(places), matrix.shape[1])]
    (maps,) = convolution_forward(shapes, *_described(images, size, stride), matrix)
    return maps[:, :outputs].reshape(*places, outputs)


def _fast_forward(images: Array, weight: Array, stride: int, first: bool) -> Any:
    return _fast(images, weight, stride, first), (images, weight)


def _fast_backward(stride: int, first: bool, saved: Any, d_maps: Array) -> Any:
    from ._cpu._convolution import convolution_backward

    images, weight = saved
    outputs = weight.shape[-1]
    matrix, d_maps = weight.reshape(-1, outputs), _padded(d_maps.reshape(-1, outputs))
    shapes = [(1, 0 if first else images.size), (len(matrix), d_maps.shape[1])]
    described = _described(images, len(weight), stride)
    d_images, d_matrix = convolution_backward(shapes, *described, _padded(matrix.T), d_maps)
    d_weight = d_matrix[:, :outputs].reshape(weight.shape)
    return None if first else d_images.reshape(images.shape), d_weight


_fast.defvjp(_fast_forward, _fast_backward)


def _described(images: Array, size: int, stride: int) -> tuple[Array, Array]:
    return jnp.array([[*images.shape[1:], size, stride]], jnp.float32), images.reshape(1, -1)


def _padded(matrix: Array) -> Array:
    """With rows that fill whole tiles."""
    from ._cpu._convolution import COLUMNS

    return jnp.pad(matrix, ((0, 0), (0, -matrix.shape[1] % COLUMNS)))
