"""The theta gate, the gamma band, and the patterns that are read through them."""

from dataclasses import dataclass
from functools import cache
from typing import final

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from ._sets import K_STEP

GAMMA = (20, 60)  # Hz


@final
@dataclass(frozen=True)
class Theta:
    """One cycle of the septum's gate: input, then rest. Times are in milliseconds."""

    drive: float = 100
    rest: float = 100
    settle: float = 25
    """How much of the drive passes before amplitudes are measured."""

    def __post_init__(self) -> None:
        if not (0 <= self.settle <= self.drive - K_STEP and self.rest >= 0):
            raise ValueError(f"{self} needs 0 ≤ `settle` < `drive`, and a `rest` of 0 or more.")

    @property
    def gate(self) -> Float[np.ndarray, " time"]:
        """1 for each step with input, and 0 for the others."""
        return (np.arange(0, self.drive + self.rest, K_STEP) < self.drive).astype(np.float32)

    @property
    def window(self) -> Float[np.ndarray, " time"]:
        """The weight of each step in the mean that gives an amplitude."""
        measured = self.gate * (np.arange(len(self.gate)) * K_STEP >= self.settle)
        return measured / measured.sum()


@cache
def gamma_sections() -> Float[np.ndarray, "2 6"]:
    """A causal Butterworth band-pass, as second-order sections."""
    from scipy.signal import butter  # It takes a second to import.

    return butter(2, GAMMA, "bandpass", fs=1000 / K_STEP, output="sos").astype(np.float32)


def band_pass(
    state: Float[Array, "4 channel"], x: Float[Array, " channel"]
) -> tuple[Float[Array, "4 channel"], Float[Array, " channel"]]:
    """The filter's state and its output after one more sample."""
    following = []
    for section, (b0, b1, b2, _, a1, a2) in enumerate(gamma_sections()):
        passed = b0 * x + state[2 * section]
        following += [b1 * x - a1 * passed + state[2 * section + 1], b2 * x - a2 * passed]
        x = passed
    return jnp.stack(following), x


def amplitude_pattern(amplitude: Float[Array, "*batch channel"]) -> Float[Array, "*batch channel"]:
    """The amplitudes less their mean, at unit length. Equal amplitudes give zeros."""
    centred = amplitude - amplitude.mean(axis=-1, keepdims=True)
    return centred / jnp.maximum(jnp.linalg.norm(centred, axis=-1, keepdims=True), 1e-3)
