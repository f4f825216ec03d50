"""A maze of coloured wall segments, with doors and goals."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

import jax.numpy as jnp
import jax.random as jr
import numpy as np
from jaxtyping import Array, Bool, PRNGKeyArray
from pydantic import Field

from tolman.core import (
    COLOURS,
    TRACED,
    Action,
    Discrete,
    Outcome,
    Pose,
    Segments,
    Space,
    World,
    cast,
    clearance,
    wrap,
)
from tolman.data import Layout, Segment

from ._features import Door, Goal, Region, Wall

RIGHT, FORWARD, LEFT, WAIT = range(4)

# The agent keeps this share of the largest coordinate away from every wall: about a hundred times
# float32's rounding, which could otherwise put it on the far side.
_MARGIN = 1e-5


class MazeState(NamedTuple):
    """The agent's pose, and whether each door is open, in the order of their names."""

    pose: Pose
    open: Bool[Array, " door"]


class Maze(World):
    """A point-like agent among walls. Its head `move` turns right, goes forward, turns left or waits.

    A move that a wall would cut short stops `standoff` before it, without sliding. Running into a
    goal earns its reward and ends the episode.
    """

    walls: tuple[Wall, ...] = Field(min_length=1, max_length=100_000)
    """Segments that stop light and movement."""
    doors: Annotated[dict[str, Door], TRACED] = {}
    """Walls, by name, that are gone for some episodes."""
    goals: tuple[Goal, ...] = ()
    """Rectangles that end the episode."""
    start: Region
    """Episodes start anywhere in this rectangle, facing any way."""
    stride: float = Field(10.0, gt=0)
    """The length of a move forward."""
    turn: float = Field(0.3, gt=0, le=np.pi)
    """The size of a turn, in radians."""
    standoff: float = Field(1.0, gt=0)
    """How far before a wall a blocked move stops."""

    def actions(self) -> dict[str, Space]:
        return {"move": Discrete(4)}

    def reset(self, key: PRNGKeyArray) -> MazeState:
        draws = jr.uniform(key, (3 + len(self.doors),))
        low, high = np.transpose([self.start.x, self.start.y, (-np.pi, np.pi)])
        chances = jnp.array([door.probability for door in self._doors().values()])
        return MazeState(Pose(*(low + draws[:3] * (high - low))), draws[3:] < chances)

    def step(self, state: MazeState, action: Action, key: PRNGKeyArray) -> Outcome:
        pose, move = state.pose, action["move"]
        edges = [edge for goal in self.goals for edge in goal.edges()]
        # Walls outrank goals, so a goal that lies along a wall is not reached from behind it.
        wall = len(self.goals)
        labels = [wall] * (len(self.walls) + len(self.doors)) + [i // 4 for i in range(len(edges))]
        obstacles = self._segments(state, edges, labels)
        margin = _MARGIN * float(np.abs(self._bounds()).max())

        (distance,), (met,) = cast(pose, jnp.zeros(1), obstacles, slack=margin / 2)
        blocked = distance <= self.stride + margin
        advance = jnp.where(blocked, jnp.maximum(distance - self.standoff, 0), self.stride)
        ahead = pose._replace(
            x=pose.x + advance * jnp.cos(pose.heading), y=pose.y + advance * jnp.sin(pose.heading)
        )
        moves = (move == FORWARD) & (clearance(ahead, obstacles) >= margin)
        turn = self.turn * ((move == LEFT).astype(float) - (move == RIGHT))
        pose = Pose(
            x=jnp.where(moves, ahead.x, pose.x),
            y=jnp.where(moves, ahead.y, pose.y),
            heading=jnp.where(turn == 0, pose.heading, wrap(pose.heading + turn)),
        )
        arrived = (move == FORWARD) & blocked & (met < wall)
        rewards = jnp.array([*(goal.reward for goal in self.goals), 0.0])
        return Outcome(state._replace(pose=pose), arrived * rewards[met], arrived)

    def variables(self, state: MazeState) -> dict[str, Array]:
        doors = {f"{name}_open": state.open[index] for index, name in enumerate(self._doors())}
        return state.pose._asdict() | doors

    def pose(self, state: MazeState) -> Pose:
        """Where the agent is."""
        return state.pose

    def surfaces(self, state: MazeState) -> Segments:
        """What stops light, labelled by colour."""
        edges = [edge for goal in self.goals if goal.colour for edge in goal.edges()]
        visible = [*self.walls, *self._doors().values(), *edges]
        return self._segments(state, edges, [COLOURS.index(wall.colour) for wall in visible])

    def layout(self) -> Layout:
        features = [
            *(("wall", "", wall) for wall in self.walls),
            *(("door", name, door) for name, door in self._doors().items()),
            *(("goal", "", edge) for goal in self.goals for edge in goal.edges()),
        ]
        segments = [
            Segment(start=wall.start, end=wall.end, colour=wall.colour, kind=kind, name=name)  # type: ignore[arg-type]
            for kind, name, wall in features
        ]
        return Layout(bounds=self._bounds(), segments=tuple(segments))

    def _doors(self) -> dict[str, Door]:
        return dict(sorted(self.doors.items()))

    def _bounds(self) -> tuple[float, float, float, float]:
        xs, ys = zip(*(end for wall in self.walls for end in (wall.start, wall.end)), strict=True)
        return min(xs), max(xs), min(ys), max(ys)

    def _segments(self, state: MazeState, more: Sequence[Wall], labels: Sequence[int]) -> Segments:
        """The walls, then the doors, then `more`."""
        walls = [*self.walls, *self._doors().values(), *more]
        ends = np.array([(*wall.start, *wall.end) for wall in walls], np.float32)
        present = jnp.pad(~state.open, (len(self.walls), len(more)), constant_values=True)
        return Segments(jnp.asarray(ends), jnp.asarray(np.array(labels, np.int32)), present)
