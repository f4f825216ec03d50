"""Getting stuck, and the three reflexes that get the agent out."""

from typing import NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from tolman.core import MOVES, Bearings

WAYS = (MOVES / np.linalg.norm(MOVES, axis=1, keepdims=True)).astype(np.float32)
"""The moves at unit length."""

_RECENT, _REVISITS = 9, 3
_BACK, _ASIDE = 2, 3  # moves undone when stuck, and moves of avoidance after them
_TURNING = 0.7


class Track(NamedTuple):
    """The agent's last few steps. −1 marks those that it has not taken, or has forgotten."""

    points: Int[Array, "recent 2"]
    moves: Int[Array, " back"]
    """The latest first."""
    undo: Int[Array, " back"]
    """What `moves` were when it last got stuck."""
    escape: Int[Array, ""]
    """Steps of backing up and avoidance still to come, with the present one."""
    steps: Int[Array, ""]

    @classmethod
    def start(cls) -> Self:
        """At an episode's start."""
        none, zero = jnp.full(_BACK, -1, jnp.int32), jnp.zeros((), jnp.int32)
        return cls(jnp.full((_RECENT, 2), -1, jnp.int32), none, none, zero, zero)

    def extended(
        self, where: Bearings, is_thwarted: Bool[Array, ""]
    ) -> tuple[Self, Bool[Array, ""]]:
        """The track with one more step, and whether the agent has now got stuck.

        It has if no move takes it where it wants, or if it keeps returning, unless it is escaping.
        """
        points = jnp.vstack([where.point, self.points[:-1]])
        moves = jnp.hstack([jnp.where(self.steps > 0, where.heading, -1), self.moves[:-1]])
        circles = (points == where.point).all(axis=1).sum() >= _REVISITS
        escape = jnp.maximum(self.escape - 1, 0)
        stuck = (escape == 0) & (is_thwarted | circles)
        return type(self)(
            jnp.where(stuck, -1, points),
            moves,
            jnp.where(stuck, moves, self.undo),
            jnp.where(stuck, _BACK + _ASIDE, escape),
            self.steps + 1,
        ), stuck

    def back_up(self, legal: Bool[Array, "8"], otherwise: Int[Array, ""]) -> Int[Array, ""]:
        """The move that undoes an earlier one, if that is due and there is one."""
        undone = self.undo[jnp.clip(_BACK + _ASIDE - self.escape, 0, _BACK - 1)]
        move = (undone + 4) % 8
        return jnp.where((self.escape > _ASIDE) & (undone >= 0) & legal[move], move, otherwise)


def best(scores: Float[Array, "8"], allowed: Bool[Array, "8"]) -> Int[Array, ""]:
    """The allowed move with the highest score."""
    return jnp.argmax(jnp.where(allowed, scores, -jnp.inf))


def avoid(
    heading: Int[Array, ""], legal: Bool[Array, "8"], noise: Float[Array, "8"]
) -> Int[Array, ""]:
    """Go on much as before, with turns from standard normal `noise`. This is curiosity's walk."""
    return best(jnp.asarray(WAYS @ WAYS.T)[heading] + _TURNING * noise, legal)


def follow_wall(legal: Bool[Array, "8"], otherwise: Int[Array, ""]) -> Int[Array, ""]:
    """The first legal move to the left of the nearest blocked one, if any is blocked."""
    wall = best(-jnp.linalg.norm(MOVES.astype(float), axis=1), ~legal)
    turns = (jnp.arange(8) - wall) % 8
    return jnp.where(legal.all(), otherwise, best(-turns.astype(float), legal))
