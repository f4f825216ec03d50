"""The gated recurrent unit."""

from collections.abc import Callable
from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import jax.random as jr
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from ._dense import Dense, suits_cpu_kernels
from ._recurrence import unrolled


class GRULayer(eqx.Module):
    """A GRU (Cho et al. 2014) in PyTorch's form, with its gates stacked as r, z, n.

    r = σ(Wr x + br + Ur h + cr)           z = σ(Wz x + bz + Uz h + cz)
    n = tanh(Wn x + bn + r (Un h + cn))    h' = (1 − z) n + z h
    """

    drive: Dense
    recurrent: Dense

    @classmethod
    def orthogonal(cls, inputs: int, width: int, key: PRNGKeyArray) -> Self:
        """Each of the two stacked matrices is orthogonal as a whole."""
        drive_key, recurrent_key = jr.split(key)
        return cls(
            Dense.orthogonal(inputs, 3 * width, 1.0, drive_key),
            Dense.orthogonal(width, 3 * width, 1.0, recurrent_key),
        )

    def __call__(
        self,
        inputs: Float[Array, "time batch input"],
        state: Float[Array, "batch unit"],
        finished: Bool[Array, "time batch"],
    ) -> Float[Array, "time batch unit"]:
        """The output at each step. The state returns to zero after a step that is `finished`."""
        drive, (steps, batch), width = self.drive(inputs), finished.shape, state.shape[-1]
        shapes = (drive.shape, self.recurrent.weight.shape, state.shape)
        fits = shapes == ((steps, batch, 3 * width), (width, 3 * width), (batch, width))
        is_regular = self.recurrent.is_regular() and drive.dtype == state.dtype == jnp.float32
        loop = _fastest_loop(steps, width) if fits and is_regular else plain_loop
        kept = 1 - finished.astype(state.dtype)
        return loop(drive, self.recurrent.weight, self.recurrent.bias, state, kept)


def _fastest_loop(steps: int, width: int) -> Callable[..., Array]:
    if suits_cpu_kernels(width):
        return _cpu_loop
    if jax.default_backend() == "gpu" and steps > 1 and width in (32, 64):
        from ._gru_gpu import gpu_loop

        return gpu_loop
    return plain_loop


def plain_loop(
    drive: Float[Array, "time batch gate"],
    weight: Float[Array, "unit gate"],
    bias: Float[Array, " gate"],
    state: Float[Array, "batch unit"],
    kept: Float[Array, "time batch"],
) -> Float[Array, "time batch unit"]:
    """The formula as written: the path for any width and device, and the test of the others."""

    def cell(state: Array, drive: Array) -> tuple[Array, Array]:
        x_reset, x_update, x_new = jnp.split(drive, 3, axis=-1)
        h_reset, h_update, h_new = jnp.split(state @ weight + bias, 3, axis=-1)
        reset, update = jax.nn.sigmoid(x_reset + h_reset), jax.nn.sigmoid(x_update + h_update)
        output = (1 - update) * jnp.tanh(x_new + reset * h_new) + update * state
        return output, output

    return unrolled(cell, state, drive, kept)


@jax.custom_vjp
def _cpu_loop(drive: Array, weight: Array, bias: Array, state: Array, kept: Array) -> Array:
    return _cpu_forward(drive, weight, bias, state, kept)[0]


def _cpu_forward(drive: Array, weight: Array, bias: Array, state: Array, kept: Array) -> Any:
    from ._cpu._gru import gru_forward

    rows, width = kept.size, len(weight)
    drive, column = drive.reshape(rows, -1), kept.reshape(rows, 1)
    shapes = [(rows, width), (rows, 4 * width)]
    outputs, gates = gru_forward(shapes, drive, weight, bias[None], state, column)
    return outputs.reshape(*kept.shape, width), (weight, state, column, outputs, gates)


def _cpu_backward(saved: Any, d_outputs: Array) -> Any:
    from ._cpu._gru import gru_backward

    weight, state, kept, outputs, gates = saved
    stacked = weight.shape[1]
    shapes = [(len(outputs), stacked), weight.shape, (1, stacked), state.shape]
    d_drive, d_weight, d_bias, d_state = gru_backward(
        shapes, weight.T, state, kept, outputs, gates, d_outputs.reshape(outputs.shape)
    )
    return d_drive.reshape(*d_outputs.shape[:2], stacked), d_weight, d_bias[0], d_state, None


_cpu_loop.defvjp(_cpu_forward, _cpu_backward)
