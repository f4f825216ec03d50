"""What an action head can choose from, and how its outputs become a choice."""

import abc
import math
from dataclasses import dataclass
from typing import TypeAlias, final

import jax
import jax.numpy as jnp
import jax.random as jr
import numpy as np
from jax.scipy.stats import norm
from jaxtyping import Array, Float, PRNGKeyArray

Action: TypeAlias = dict[str, Array]
"""One choice for each named action head."""


class Space(abc.ABC):
    """The choices of one action head. Methods take any leading axes."""

    @property
    @abc.abstractmethod
    def outputs(self) -> int:
        """How many numbers an agent puts out for this head."""

    @abc.abstractmethod
    def sample(self, head: Float[Array, "*batch output"], key: PRNGKeyArray) -> Array:
        """A random choice."""

    @abc.abstractmethod
    def greedy(self, head: Float[Array, "*batch output"]) -> Array:
        """The likeliest choice."""

    @abc.abstractmethod
    def log_probability(
        self, head: Float[Array, "*batch output"], action: Array
    ) -> Float[Array, " *batch"]:
        """The log probability with which `sample` gives `action`."""

    @abc.abstractmethod
    def entropy(self, head: Float[Array, "*batch output"]) -> Float[Array, " *batch"]:
        """The entropy of `sample`, in nats."""


@final
@dataclass(frozen=True)
class Discrete(Space):
    """One of `count` actions. The head holds a logit, or a Q-value, for each."""

    count: int

    @property
    def outputs(self) -> int:
        return self.count

    def sample(self, head: Float[Array, "*batch output"], key: PRNGKeyArray) -> Array:
        return jr.categorical(key, head)

    def greedy(self, head: Float[Array, "*batch output"]) -> Array:
        return jnp.argmax(head, axis=-1)

    def log_probability(
        self, head: Float[Array, "*batch output"], action: Array
    ) -> Float[Array, " *batch"]:
        return jnp.sum(jax.nn.log_softmax(head) * jax.nn.one_hot(action, self.count), axis=-1)

    def entropy(self, head: Float[Array, "*batch output"]) -> Float[Array, " *batch"]:
        log_probabilities = jax.nn.log_softmax(head)
        return -jnp.sum(jnp.exp(log_probabilities) * log_probabilities, axis=-1)


@final
@dataclass(frozen=True)
class Box(Space):
    """Real numbers, each from its `low` to its `high`, which may be infinite.

    The head holds an m for each number, then an s for each. With c the centre of a range and r half
    its width (about 0, and 1, if unbounded), a draw is Gaussian with mean c + r m and deviation
    r exp(s / 10) / 2. Draws are clipped, and a bound has the probability of the whole tail beyond
    it (Fujita and Maeda 2018). The entropy is that of the Gaussians.
    """

    low: tuple[float, ...]
    high: tuple[float, ...]

    def __post_init__(self) -> None:
        if len(self.low) != len(self.high) or not np.less_equal(self.low, self.high).all():
            raise ValueError(f"{self} needs a `high` at or above each `low`.")

    @property
    def outputs(self) -> int:
        return 2 * len(self.low)

    def sample(self, head: Float[Array, "*batch output"], key: PRNGKeyArray) -> Array:
        mean, deviation = self._gaussian(head)
        return self._clip(mean + deviation * jr.normal(key, mean.shape))

    def greedy(self, head: Float[Array, "*batch output"]) -> Array:
        return self._clip(self._gaussian(head)[0])

    def log_probability(
        self, head: Float[Array, "*batch output"], action: Array
    ) -> Float[Array, " *batch"]:
        mean, deviation = self._gaussian(head)
        score = (action - mean) / deviation
        lowest, highest = action <= jnp.array(self.low), action >= jnp.array(self.high)
        tail = norm.logcdf(jnp.where(lowest, score, -score))
        each = jnp.where(lowest | highest, tail, norm.logpdf(score) - jnp.log(deviation))
        return jnp.where(lowest & highest, 0, each).sum(axis=-1)

    def entropy(self, head: Float[Array, "*batch output"]) -> Float[Array, " *batch"]:
        return jnp.log(self._gaussian(head)[1] * math.sqrt(2 * math.pi * math.e)).sum(axis=-1)

    def _gaussian(self, head: Array) -> tuple[Array, Array]:
        # Some environments write float32's largest number for infinity.
        spans = [
            ((low + high) / 2, (high - low) / 2)
            if 0 < high - low < 1e30
            else (min(max(0, low), high), 1)
            for low, high in zip(self.low, self.high, strict=True)
        ]
        centre, radius = np.array(spans, np.float32).T
        mean, spread = jnp.split(head, 2, axis=-1)
        # Undamped, the deviation shrinks as fast as the mean learns, and exploring ends too soon.
        return centre + radius * mean, radius / 2 * jnp.exp(jnp.clip(spread / 10, -5, 2))

    def _clip(self, values: Array) -> Array:
        return jnp.clip(values, jnp.array(self.low), jnp.array(self.high))
