"""The long short-term memory."""

from typing import NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import jax.random as jr
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from ._dense import Dense
from ._recurrence import unrolled


class LSTMState(NamedTuple):
    """What an LSTM carries from one step to the next."""

    output: Float[Array, "*batch unit"]
    cell: Float[Array, "*batch unit"]


class LSTMLayer(eqx.Module):
    """An LSTM (Hochreiter and Schmidhuber 1997), with its gates stacked as i, f, g, o.

    (i, f, g, o) = W x + b + U h        c' = σ(f) c + σ(i) tanh(g)        h' = σ(o) tanh(c')
    """

    drive: Dense
    recurrent: Float[Array, "unit gate"]

    @classmethod
    def orthogonal(cls, inputs: int, width: int, key: PRNGKeyArray) -> Self:
        """Orthogonal weights. The forget gate's bias is 1, so that cells start by remembering."""
        drive_key, recurrent_key = jr.split(key)
        drive = Dense.orthogonal(inputs, 4 * width, 1.0, drive_key)
        return cls(
            Dense(drive.weight, drive.bias.at[width : 2 * width].set(1.0)),
            jr.orthogonal(recurrent_key, width, m=4 * width),
        )

    def __call__(
        self,
        inputs: Float[Array, "time batch input"],
        state: LSTMState,
        finished: Bool[Array, "time batch"],
    ) -> tuple[Float[Array, "time batch unit"], Float[Array, "time batch unit"]]:
        """σ(o) and c' at each step. The state returns to zero after a step that is `finished`.

        The caller forms h' from them, and so may change a cell before it is read.
        """

        def advance(state: LSTMState, drive: Array) -> tuple[LSTMState, tuple]:
            write, keep, new, read = jnp.split(drive + state.output @ self.recurrent, 4, axis=-1)
            cell = jax.nn.sigmoid(keep) * state.cell + jax.nn.sigmoid(write) * jnp.tanh(new)
            gate = jax.nn.sigmoid(read)
            return LSTMState(gate * jnp.tanh(cell), cell), (gate, cell)

        return unrolled(advance, state, self.drive(inputs), 1.0 - finished)
