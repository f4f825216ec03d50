"""What a maze is made of."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tolman.core import TRACED, Settings
from tolman.data import Point

Colour = Literal["red", "green", "blue", "yellow", "purple", "white"]


class Wall(Settings):
    """A line segment that stops light and movement."""

    start: Point
    """x and y of one end."""
    end: Point
    """x and y of the other end."""
    colour: Colour = "white"
    """What rays see."""

    @model_validator(mode="after")
    def _has_length(self) -> Self:
        if self.start == self.end:
            raise ValueError("starts where it ends. Move one end, or remove it")
        return self


class Door(Wall):
    """A wall that is gone for some episodes."""

    probability: Annotated[float, TRACED] = Field(0.5, ge=0, le=1)
    """The chance that the door is open, drawn once an episode."""


class Region(Settings):
    """A rectangle."""

    x: tuple[float, float]
    """From left to right."""
    y: tuple[float, float]
    """From bottom to top."""

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        if self.x[0] > self.x[1] or self.y[0] > self.y[1]:
            raise ValueError("has a range that runs backwards. Put the lower bound first")
        return self


class Goal(Region):
    """A rectangle that ends the episode when the agent runs into it."""

    reward: float = 1.0
    """What reaching it earns."""
    colour: Colour | None = None
    """What rays see. Without a colour the goal is invisible."""

    @model_validator(mode="after")
    def _has_area(self) -> Self:
        if self.x[0] == self.x[1] or self.y[0] == self.y[1]:
            raise ValueError("has no area. Widen its `x` or `y` range")
        return self

    def edges(self) -> list[Wall]:
        """The four sides."""
        (x0, x1), (y0, y1) = self.x, self.y
        corners = [(x0, y0), (x1, y0), (x1, y1), (x0, y1)]
        return [
            Wall(start=corners[side - 1], end=corners[side], colour=self.colour or "white")
            for side in range(4)
        ]
