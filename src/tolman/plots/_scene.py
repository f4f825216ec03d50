"""What a picture of an episode shows, whatever draws it: inks, doors and rays."""

import numpy as np
from jaxtyping import Float, Int

from tolman.data import Recording, Segment, layout_of

from ._colours import on_paper

RAY_COLOURS = ("red", "green", "blue", "yellow", "purple", "white")
"""What each value of `rays_colour` means. -1 means that nothing was hit."""

RAY_INKS = (*(on_paper(colour) for colour in RAY_COLOURS[:-1]), "#7d838c", "#cfd2d6")
"""The ink for each value of `rays_colour`; the last, at -1, is for a ray that hit nothing."""

_GOAL_INK = "#00906b"


def segment_ink(segment: Segment) -> str:
    """The colour to draw a segment in. A goal with no colour of its own is green."""
    if segment.kind == "goal" and segment.colour == "white":
        return _GOAL_INK
    return on_paper(segment.colour)


def door_states(recording: Recording) -> dict[str, np.ndarray]:
    """Whether each door is open at each sample. Doors that were not recorded are left out."""
    doors = [segment.name for segment in layout_of(recording).segments if segment.kind == "door"]
    return {
        door: recording[f"{door}_open"].values.astype(bool)
        for door in doors
        if f"{door}_open" in recording
    }


def ray_ends(
    recording: Recording,
) -> tuple[Float[np.ndarray, "time ray 2"], Int[np.ndarray, "time ray"]]:
    """Where each ray stops or leaves the arena, and its `rays_colour`. Empty without rays."""
    samples = recording.sizes["time"]
    if not {"rays_angle", "rays_distance", "rays_colour"} <= set(recording):
        return np.empty((samples, 0, 2)), np.empty((samples, 0), int)
    angle, distance, colour = (
        recording[f"rays_{name}"].transpose("time", ...).values
        for name in ("angle", "distance", "colour")
    )
    x0, x1, y0, y1 = layout_of(recording).bounds
    start = np.column_stack([recording["x"], recording["y"]])[:, None]
    direction = np.stack([np.cos(angle), np.sin(angle)], axis=-1)
    with np.errstate(divide="ignore", invalid="ignore"):
        to_edges = (np.where(direction >= 0, (x1, y1), (x0, y0)) - start) / direction
    reach = np.fmin(distance, np.fmin.reduce(np.abs(to_edges), axis=-1))
    return start + reach[..., None] * direction, colour.astype(int)
