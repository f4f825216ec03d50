"""An arena as seen from above."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

Point = tuple[float, float]


class Segment(BaseModel):
    """A straight piece of an arena. A goal is drawn as its edges."""

    model_config = ConfigDict(frozen=True)

    start: Point
    end: Point
    kind: Literal["wall", "door", "goal", "landmark"] = "wall"
    colour: str = "white"
    """The colour that an agent sees, by its CSS name."""
    name: str = ""
    """A door is open while the recorded variable `NAME_open` is true."""


class Layout(BaseModel):
    """What plots and analyses need to know of an arena. x runs right and y up."""

    model_config = ConfigDict(frozen=True)

    bounds: tuple[float, float, float, float]
    """x0, x1, y0, y1."""
    segments: tuple[Segment, ...] = ()
