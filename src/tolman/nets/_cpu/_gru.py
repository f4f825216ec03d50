"""The GRU's loop through time, each way. Matrices hold a row per time and sequence, time first."""

import numpy as np

from ._arithmetic import ONE, add_gradients, multiply_add, sigmoid, tanh
from ._xla import given, jit, kernel, result, wants_work

_STEPS_PER_BLOCK = 4


@jit
def _forward(frame: int) -> None:
    drive, weight, bias = given(frame, 0), given(frame, 1), given(frame, 2)
    state, kept = given(frame, 3).copy(), given(frame, 4)
    outputs, gates = result(frame, 0), result(frame, 1)
    batch, width = state.shape
    sums = np.empty((batch, 3 * width), np.float32)
    for first in range(0, len(drive), batch):
        multiply_add(state, weight, bias, sums)
        for i in range(batch):
            row = first + i
            x, h, saved, previous, out = drive[row], sums[i], gates[row], state[i], outputs[row]
            for j in range(2 * width):
                saved[j] = sigmoid(x[j] + h[j])
            update, new, recurrent = saved[width:], saved[2 * width :], saved[3 * width :]
            x_new, h_new, keep = x[2 * width :], h[2 * width :], kept[row, 0]
            for j in range(width):
                recurrent[j] = h_new[j]
                new[j] = tanh(x_new[j] + saved[j] * h_new[j])
            for j in range(width):
                out[j] = new[j] + update[j] * (previous[j] - new[j])
                previous[j] = keep * out[j]


@jit
def _backward(frame: int) -> None:
    transposed, start, kept = given(frame, 0), given(frame, 1), given(frame, 2)
    outputs, gates, d_outputs = given(frame, 3), given(frame, 4), given(frame, 5)
    d_drive, d_weight = result(frame, 0), result(frame, 1)
    d_bias, d_state = result(frame, 2), result(frame, 3)
    d_weight.fill(0)
    d_bias.fill(0)
    d_state.fill(0)
    batch, width = start.shape
    steps = len(outputs) // batch
    # The weights' gradient waits for a block of steps: one step makes too thin a product.
    states = np.empty((_STEPS_PER_BLOCK * batch, width), np.float32)
    d_sums = np.empty((_STEPS_PER_BLOCK * batch, 3 * width), np.float32)
    filled = 0
    for step in range(steps - 1, -1, -1):
        for i in range(batch):
            row, previous = step * batch + i, states[filled + i]
            source = outputs[row - batch] if step else start[i]
            keep = kept[row - batch, 0] if step else ONE
            for j in range(width):
                previous[j] = keep * source[j]
            d_x, d_h = d_drive[row], d_sums[filled + i]
            _cell_backward(gates[row], previous, d_outputs[row], kept[row, 0], d_state[i], d_x, d_h)
        multiply_add(d_sums[filled : filled + batch], transposed, d_state, d_state)
        filled += batch
        if filled == len(states) or step == 0:
            add_gradients(states[:filled], d_sums[:filled], d_weight, d_bias)
            filled = 0


@jit
def _cell_backward(
    saved: np.ndarray,
    previous: np.ndarray,
    d_out: np.ndarray,
    keep: np.float32,
    d_state: np.ndarray,
    d_x: np.ndarray,
    d_h: np.ndarray,
) -> None:
    """One step of one sequence. `d_state` comes in for the next state and leaves for the last."""
    width = len(previous)
    reset, update, new, recurrent = saved, saved[width:], saved[2 * width :], saved[3 * width :]
    d_update, d_new, d_recurrent = d_x[width:], d_x[2 * width :], d_h[2 * width :]
    for j in range(width):
        d_state[j] = d_out[j] + keep * d_state[j]
    for j in range(width):
        d_new[j] = d_state[j] * (ONE - update[j]) * (ONE - new[j] * new[j])
    for j in range(width):
        d_update[j] = d_state[j] * (previous[j] - new[j]) * update[j] * (ONE - update[j])
        d_state[j] *= update[j]
    for j in range(width):
        d_recurrent[j] = d_new[j] * reset[j]
        d_x[j] = d_recurrent[j] * recurrent[j] * (ONE - reset[j])
    for j in range(2 * width):
        d_h[j] = d_x[j]


@kernel
def gru_forward(frame: int) -> int:
    if wants_work(frame):
        _forward(frame)
    return 0


@kernel
def gru_backward(frame: int) -> int:
    if wants_work(frame):
        _backward(frame)
    return 0
