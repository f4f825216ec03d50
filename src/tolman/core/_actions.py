"""What an action head can choose from, and how its outputs become a choice."""

import abc
from dataclasses import dataclass
from typing import TypeAlias, final

import jax
import jax.numpy as jnp
import jax.random as jr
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
