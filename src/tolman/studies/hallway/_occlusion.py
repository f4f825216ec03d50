"""What hiding a part of the view does to the value of a step forward."""

import math
from functools import partial

import jax
import jax.numpy as jnp
import jax.random as jr
from jaxtyping import Array, ArrayLike, Float

from tolman.core import Agent, Lesion, Observation, State, Weights

from ._scores import FORWARD

RADIUS = 30 / 128
"""Of the disc, as a share of the picture's side."""
PLACES = 64
_EYE_HEIGHT, _EYE_BEHIND = 1.55, 0.2  # From the floor, and from the agent's centre.


def occluded(
    frames: Float[Array, "height width frame"], down: ArrayLike, across: ArrayLike
) -> Array:
    """The stack with a disc of the newest frame filled with its mean. Places run from 0 to 1."""
    rows, columns = ((jnp.arange(side) + 0.5) / side for side in frames.shape[:2])
    disc = jnp.hypot(rows[:, None] - down, columns - across) <= RADIUS
    mean = (frames[..., -1] * disc).sum() / jnp.maximum(disc.sum(), 1)
    return frames.at[..., -1].set(jnp.where(disc, mean, frames[..., -1]))


def box_in_view(distance: Array, height: Array, field_of_view: float) -> Array:
    """How far down a level camera's picture the middle of a box's visible front lies."""
    scale = 2 * (distance + _EYE_BEHIND) * math.tan(field_of_view / 2)
    top, bottom = (jnp.clip(0.5 + (_EYE_HEIGHT - z) / scale, 0, 1) for z in (height, 0))
    return (top + bottom) / 2


def forward_change(
    agent: Agent, weights: Weights, memory: State, seen: Observation, down: Array, across: ArrayLike
) -> Float[Array, ""]:
    """The change in the value of a step forward, as a share of its size, when a disc is hidden."""

    def value(observation: Observation) -> Array:
        return agent.step(weights, memory, observation, Lesion(), jr.key(0)).heads["move"][FORWARD]

    seen = {name: levels(frames) for name, frames in seen.items()}
    intact = value(seen)
    return (
        value({name: occluded(own, down, across) for name, own in seen.items()}) - intact
    ) / abs(intact)


def occlusion_map(agent: Agent, weights: Weights, seen: Observation) -> Float[Array, "down across"]:
    """`forward_change` for a disc at each place of a grid."""
    places = (jnp.arange(PLACES) + 0.5) / PLACES
    change = partial(forward_change, agent, weights, None, seen)
    return jax.lax.map(lambda down: jax.vmap(change, (None, 0))(down, places), places)


def levels(frames: Array) -> Array:
    """Brightness from 0 to 1."""
    return frames.astype(float) / (255 if frames.dtype == jnp.uint8 else 1)
