"""What a camera sees: boxes and panels under point lights.

x and y are those of a floor plan, and z points up. A scene knows no world, so any code can compose
one for `tolman.senses.photograph`.
"""

from typing import Any, NamedTuple, Protocol, runtime_checkable

from jaxtyping import Array, ArrayLike, Bool, Float, Int

TEXTURES = ("smooth", "grain", "tape", "planks", "zigzag", "bricks", "stripes", "checks")
"""The patterns that surfaces can have, in the order in which scenes number them."""


class Finish(NamedTuple):
    """How some surfaces look. A texture lightens and darkens the colour, and keeps its mean."""

    colour: Float[Array, "surface 3"]
    """The share of red, green and blue light that each reflects."""
    texture: Int[Array, " surface"]
    """An index into `TEXTURES`."""
    present: Bool[Array, " surface"]


class Boxes(NamedTuple):
    """Upright boxes. From within one, it cannot be seen."""

    centre: Float[Array, "box 3"]
    size: Float[Array, "box 3"]
    """Length along its heading, width and height."""
    heading: Float[Array, " box"]
    finish: Finish


class Panels(NamedTuple):
    """Rectangles without thickness, such as floors and walls. Both of their sides show."""

    corner: Float[Array, "panel 3"]
    sides: Float[Array, "panel 2 3"]
    """The two edges that leave the corner."""
    finish: Finish


class Lights(NamedTuple):
    """White point lights, which cast no shadows."""

    position: Float[Array, "light 3"]
    intensity: Float[Array, " light"]
    reach: ArrayLike
    """The distance at which their light has faded to nothing."""
    ambient: ArrayLike
    """The light that falls on every surface."""


class Scene(NamedTuple):
    """Everything that there is to see."""

    panels: Panels
    lights: Lights
    boxes: Boxes | None = None
    tile: ArrayLike = 2.0
    """The length after which textures repeat."""
    sky: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """The colour where there is no surface."""


class Viewpoint(NamedTuple):
    """Where a camera is, and how it is turned, in radians."""

    position: Float[Array, "3"]
    heading: ArrayLike = 0.0
    """Anticlockwise from +x."""
    pitch: ArrayLike = 0.0
    """Upwards."""
    roll: ArrayLike = 0.0
    """Clockwise, as seen from behind the camera."""


@runtime_checkable
class Scenic(Protocol):
    """A world that describes itself in three dimensions."""

    def scene(self, state: Any) -> Scene:
        """What there is to see."""

    def viewpoint(self, state: Any) -> Viewpoint:
        """Where the agent's eye is."""
