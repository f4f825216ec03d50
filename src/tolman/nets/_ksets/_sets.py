"""K0, KI and KII: a neural population, a pair of one sign, and an oscillator of two pairs."""

import abc
import math
from dataclasses import dataclass
from typing import final

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float
from scipy.linalg import expm

K_STEP = 0.5
"""Milliseconds for which inputs are held. It is part of the model: a finer step is less chaotic."""

_RATES = (0.22, 0.72)  # a and b, per millisecond
_CEILING = 5.0


def freeman_sigmoid(x: Float[Array, " *shape"]) -> Float[Array, " *shape"]:
    """Q(x) = 5 (1 − exp(−(eˣ − 1) / 5)), and at least −1.

    It is steepest above rest, at x = ln 5, so input raises a population's gain.
    """
    return jnp.maximum(-_CEILING * jnp.expm1(-jnp.expm1(jnp.minimum(x, 10)) / _CEILING), -1)


def propagator() -> Float[np.ndarray, "2 3"]:
    """The exact map from (x, x′, u) to (x, x′) a step later, for x″ + (a + b) x′ + ab x = ab u."""
    a, b = _RATES
    return expm(K_STEP * np.array([[0, 1, 0], [-a * b, -a - b, a * b], [0, 0, 0]]))[:2]


def advance(x: Array, slope: Array, inputs: Array) -> tuple[Array, Array]:
    """The state of some K0s, and its slope, a step later."""
    x, slope = (p * x + q * slope + r * inputs for p, q, r in propagator().tolist())
    return x, slope


class KSet(abc.ABC):
    """Some K0s, and how they are wired."""

    @abc.abstractmethod
    def inputs(self, outputs: Array) -> Array:
        """What each node gets from the others' outputs."""

    def respond(
        self, outside: Float[ArrayLike, "time *node"], impulse: ArrayLike = 0.0
    ) -> Float[Array, "time *node"]:
        """Each node's state after each step, given its input from outside.

        The nodes start from rest, with an `impulse` of this area.
        """

        def step(state: tuple[Array, Array], given: Array) -> tuple[tuple[Array, Array], Array]:
            state = advance(*state, self.inputs(freeman_sigmoid(state[0])) + given)
            return state, state[0]

        outside = jnp.asarray(outside, float)
        rest = jnp.zeros(outside.shape[1:])
        return jax.lax.scan(step, (rest, rest + math.prod(_RATES) * impulse), outside)[1]


@final
@dataclass(frozen=True)
class K0(KSet):
    """One population: a second-order filter that feeds `freeman_sigmoid`."""

    def inputs(self, outputs: Float[Array, " *channel"]) -> Float[Array, " *channel"]:
        return jnp.zeros_like(outputs)


@final
@dataclass(frozen=True)
class KI(KSet):
    """Two K0s that excite each other or, with a negative `weight`, inhibit each other."""

    weight: float

    def inputs(self, outputs: Float[Array, "2 *channel"]) -> Float[Array, "2 *channel"]:
        return self.weight * outputs[::-1]


@final
@dataclass(frozen=True)
class KII(KSet):
    """An excitatory and an inhibitory KI, whose loop rings in the gamma band, for each channel.

    The nodes are E1, E2, I1 and I2. Each excitatory node drives each inhibitory one and is held
    back by it, except that E2 and I2 do not meet.
    """

    excitatory: KI
    inhibitory: KI
    to_inhibitory: float
    from_inhibitory: float
    """Negative."""
    lateral_excitation: float = 0.0
    """The gain of the other channels' mean E1 output on each E1."""
    lateral_inhibition: float = 0.0
    """The same among the I1 nodes. Negative."""

    def inputs(self, outputs: Float[Array, "4 channel"]) -> Float[Array, "4 channel"]:
        return self.within_channels(outputs) + self.between_channels(outputs)

    def within_channels(self, outputs: Float[Array, "4 channel"]) -> Float[Array, "4 channel"]:
        """What each node gets from its own channel."""
        e, i = outputs[:2], outputs[2:]
        to_e = self.excitatory.inputs(e) + self.from_inhibitory * jnp.stack([i[0] + i[1], i[0]])
        to_i = self.inhibitory.inputs(i) + self.to_inhibitory * jnp.stack([e[0] + e[1], e[0]])
        return jnp.concatenate([to_e, to_i])

    def between_channels(self, outputs: Float[Array, "4 channel"]) -> Float[Array, "4 channel"]:
        """What each node gets from the other channels."""
        others = (outputs.sum(axis=1, keepdims=True) - outputs) / max(outputs.shape[1] - 1, 1)
        return jnp.array([[self.lateral_excitation], [0], [self.lateral_inhibition], [0]]) * others
