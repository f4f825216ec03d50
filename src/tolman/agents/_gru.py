"""The recurrent actor-critic."""

import math
from collections.abc import Mapping
from typing import NamedTuple, final

import jax
import jax.numpy as jnp
import jax.random as jr
from jaxtyping import Array, Bool, Float, PRNGKeyArray
from pydantic import Field

from tolman.core import Agent, Lesion, Observation, Response, Space
from tolman.nets import Dense, GRULayer

_GAIN = math.sqrt(2)


class Network(NamedTuple):
    """The weights of an actor-critic."""

    encoder: Dense
    core: GRULayer
    actor: tuple[Dense, ...]
    critic: tuple[Dense, ...]
    heads: dict[str, Dense]
    value: Dense


@final
class GRU(Agent):
    """A dense layer, a GRU, then separate dense branches for the actor and the critic.

    This is the network of Liu and Borisyuk. Its layers are named `encoder`, `gru`, `actor-1`,
    `actor-2`, `critic-1` and `critic-2`. Its memory is zero at the start of each episode.
    """

    width: int = Field(64, gt=0, le=8192)
    """Units in each layer. Multiples of 32 train fastest."""
    branch_depth: int = Field(2, ge=0, le=16)
    """Hidden layers in each of the actor's and the critic's branches."""

    def init(
        self, observation: Observation, actions: Mapping[str, Space], key: PRNGKeyArray
    ) -> Network:
        keys = iter(jr.split(key, 3 + 2 * self.branch_depth + len(actions)))

        def dense(inputs: int, outputs: int, gain: float = _GAIN) -> Dense:
            return Dense.orthogonal(inputs, outputs, gain, next(keys))

        width = self.width
        return Network(
            encoder=dense(sum(seen.size for seen in observation.values()), width),
            core=GRULayer.orthogonal(width, width, next(keys)),
            actor=tuple(dense(width, width) for _ in range(self.branch_depth)),
            critic=tuple(dense(width, width) for _ in range(self.branch_depth)),
            heads={name: dense(width, space.outputs, 0.01) for name, space in actions.items()},
            value=dense(width, 1),
        )

    def main_layers(self) -> tuple[str, ...]:
        return ("gru",)

    def blank_memory(self, weights: Network) -> Float[Array, " unit"]:
        return jnp.zeros(self.width)

    def step(
        self,
        weights: Network,
        memory: Float[Array, " unit"],
        observation: Observation,
        lesion: Lesion,
        key: PRNGKeyArray,
    ) -> Response:
        memories, observations, keys = jax.tree.map(lambda x: x[None], (memory, observation, key))
        response = self.step_batch(weights, memories, observations, lesion, keys)
        return jax.tree.map(lambda x: x[0], response)

    def step_batch(
        self,
        weights: Network,
        memories: Float[Array, "batch unit"],
        observations: Observation,
        lesion: Lesion,
        keys: PRNGKeyArray,
    ) -> Response:
        sequences = {name: seen[None] for name, seen in observations.items()}
        finished = jnp.zeros((1, len(memories)), bool)
        response = _respond(weights, memories, sequences, finished, lesion)
        return jax.tree.map(lambda x: x[0], response)

    def replay(
        self,
        weights: Network,
        memories: Float[Array, "batch unit"],
        observations: Observation,
        finished: Bool[Array, "time batch"],
        keys: PRNGKeyArray,
    ) -> Response:
        return _respond(weights, memories, observations, finished, Lesion())


def _respond(
    network: Network,
    memories: Float[Array, "batch unit"],
    observations: Observation,
    finished: Bool[Array, "time batch"],
    lesion: Lesion,
) -> Response:
    """The network, a layer at a time over whole sequences, so that its products are large."""
    layers = {}

    def named(name: str, activity: Array) -> Array:
        layers[name] = lesion(name, activity)
        return layers[name]

    def branch(name: str, stack: tuple[Dense, ...], activity: Array) -> Array:
        for depth, layer in enumerate(stack, start=1):
            activity = named(f"{name}-{depth}", layer(activity, tanh=True))
        return activity

    flat = [observations[name].reshape(*finished.shape, -1) for name in sorted(observations)]
    encoded = named("encoder", network.encoder(jnp.concatenate(flat, -1), tanh=True, first=True))
    state = named("gru", network.core(encoded, memories, finished))
    actor, critic = branch("actor", network.actor, state), branch("critic", network.critic, state)
    heads = {name: head(actor) for name, head in network.heads.items()}
    return Response(state, heads, layers, network.value(critic)[..., 0])
