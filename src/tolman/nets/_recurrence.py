"""The loop over time that the recurrent layers share."""

from collections.abc import Callable
from typing import Any

import jax
from jaxtyping import Array, Float


def unrolled(
    cell: Callable[[Any, Array], tuple[Any, Any]],
    state: Any,
    drive: Float[Array, "time batch gate"],
    kept: Float[Array, "time batch"],
) -> Any:
    """The outputs of `state, output = cell(state, drive)`. A state not `kept` goes to zero."""

    def advance(state: Any, now: tuple[Array, Array]) -> tuple[Any, Any]:
        state, output = cell(state, now[0])
        return jax.tree.map(lambda part: part * now[1][:, None], state), output

    return jax.lax.scan(advance, state, (drive, kept))[1]
