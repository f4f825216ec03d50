"""An episode as a GIF: the world from above, what the agent sees, and what its units do."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.font_manager import FontProperties, findfont
from PIL import Image, ImageColor, ImageDraw, ImageFont

from tolman.data import InputError, Recording, episode_starts, layout_of, replacing

from ._colours import DISTINCT, INK, MAP_COLOURS
from ._maps import MAP_LIMIT, deviations
from ._scene import RAY_COLOURS, RAY_INKS, door_states, ray_ends, segment_ink
from ._style import style

MOST_FRAMES = 1000
"""A longer episode skips samples evenly."""

# Frames are drawn at twice their final size, which smooths their lines. Boxes are
# (left, top, right, bottom) in those pixels.
_SIZE = (1520, 800)
_WORLD = (40, 80, 720, 760)
_VIEW = (780, 80, 1480, 380)
_UNITS = (780, 470, 1070, 760)
_RASTER = (1100, 470, 1480, 760)
_SKY, _FLOOR, _TRAIL, _AGENT = "#14171c", "#343941", DISTINCT[0], DISTINCT[1]
_SEEN = [*RAY_INKS[: len(RAY_COLOURS) - 1], "#ffffff"]


def animate(recording: Recording, path: str | Path, *, episode: int = 0, fps: float = 12.5) -> Path:
    """Write one episode as a looping GIF, and return its path.

    Args:
        recording: Positions and, where it has them, headings, rays and activity.
        path: The file to write.
        episode: Which of the recording's episodes, counting from 0.
        fps: Frames a second, at most 50.
    """
    path, edges = Path(path), [*episode_starts(recording), recording.sizes["time"]]
    if path.suffix.lower() != ".gif":
        raise InputError(f"{path} would hold a GIF. End its name with `.gif`.")
    if not 0 <= episode < len(edges) - 1:
        raise InputError(f"`episode` is {episode}, but there are {len(edges) - 1}, counted from 0.")
    if not 0.1 <= fps <= 50:
        raise InputError(f"`fps` is {fps}. A GIF shows from 0.1 to 50 frames a second.")
    if "x" not in recording or "y" not in recording:
        raise InputError("The recording has no positions to animate. Record `x` and `y`.")
    frames = list(_frames(recording.isel(time=slice(edges[episode], edges[episode + 1]))))
    durations = [1000 / fps] * (len(frames) - 1) + [1000 + 1000 / fps]
    with replacing(path) as scratch:
        frames[0].save(scratch, "gif", append_images=frames[1:], duration=durations, loop=0)
    return path


def _frames(episode: Recording) -> Iterator[Image.Image]:
    with style():
        font = ImageFont.truetype(findfont(FontProperties()), 26)
    background = Image.new("RGB", _SIZE, "white")
    world = _World(episode)
    panels: list[_World | _View | _Units] = [world]
    if world.colours.size:
        panels.append(_View(episode, world.colours))
    if "activity" in episode and episode.sizes["unit"]:
        panels.append(_Units(episode, background))
    if len(panels) == 1:
        background = background.crop((0, 0, _WORLD[2] + _WORLD[0], _SIZE[1]))
    for panel in panels:
        for title, box in panel.titles.items():
            ImageDraw.Draw(background).text((box[0], box[1] - 18), title, INK, font, "ls")
    palette = _palette([segment_ink(segment) for segment in world.layout.segments])
    last = episode.sizes["time"] - 1
    for now in np.linspace(0, last, min(last + 1, MOST_FRAMES)).round().astype(int):
        frame = background.copy()
        for panel in panels:
            panel.draw(frame, now)
        corner = (_WORLD[2], _WORLD[1] - 18)
        ImageDraw.Draw(frame).text(corner, f"Step {now + 1} of {last + 1}", INK, font, "rs")
        yield frame.reduce(2).quantize(palette=palette, dither=Image.Dither.NONE)


class _World:
    """The arena from above, with the trail so far and the rays."""

    def __init__(self, episode: Recording) -> None:
        self.titles = {"The world": _WORLD}
        self.layout, self.doors = layout_of(episode), door_states(episode)
        ends, self.colours = ray_ends(episode)
        self.ray_ends = self.pixels(ends)
        self.trail = self.pixels(np.column_stack([episode["x"], episode["y"]]))
        self.heading = episode["heading"].values if "heading" in episode else None
        self.segments = [
            (segment, self.pixels(np.array([segment.start, segment.end])), segment_ink(segment))
            for segment in self.layout.segments
        ]

    def pixels(self, points: np.ndarray) -> np.ndarray:
        x0, x1, y0, y1 = self.layout.bounds
        scale = (_WORLD[2] - _WORLD[0]) / (max(x1 - x0, y1 - y0) or 1)
        centred = (points - [(x0 + x1) / 2, (y0 + y1) / 2]) * [scale, -scale]
        return centred + np.reshape(_WORLD, (2, 2)).mean(axis=0)

    def draw(self, frame: Image.Image, now: int) -> None:
        pen, here = ImageDraw.Draw(frame), self.trail[now]
        trail = self.trail[: now + 1]
        pen.line(trail[np.isfinite(trail).all(axis=1)].ravel().tolist(), _TRAIL, 4)
        tracked = np.isfinite(here).all()
        if tracked:
            for end, colour in zip(self.ray_ends[now], self.colours[now], strict=True):
                pen.line([*here, *end], RAY_INKS[colour], 2)
        for segment, ends, ink in self.segments:
            is_open = segment.name in self.doors and self.doors[segment.name][now]
            if segment.kind == "door" and is_open:
                for dot in np.linspace(ends[0], ends[1], 2 + int(math.dist(*ends) / 14)):
                    pen.circle(tuple(dot), 2, ink)
            else:
                pen.line(ends.ravel().tolist(), ink, 5 if segment.kind in ("wall", "goal") else 9)
        if tracked and self.heading is not None and np.isfinite(self.heading[now]):
            angle = self.heading[now] + np.array([0, 2.5, np.pi, -2.5])
            dart = np.column_stack([np.cos(angle), -np.sin(angle)]) * [[20], [17], [6], [17]]
            pen.polygon((here + dart).ravel().tolist(), _AGENT)
        elif tracked:
            pen.circle(tuple(here), 10, _AGENT)


class _View:
    """A column a ray, from the agent's left to its right, taller and brighter when near."""

    def __init__(self, episode: Recording, colours: np.ndarray) -> None:
        self.titles = {"What the agent sees": _VIEW}
        x0, x1, y0, y1 = layout_of(episode).bounds
        distance = episode["rays_distance"].transpose("time", ...).values
        self.nearness = np.nan_to_num(1 / (1 + 6 * distance / math.hypot(x1 - x0, y1 - y0)))
        self.colours = colours
        self.edges = np.linspace(_VIEW[2], _VIEW[0], colours.shape[1] + 1)  # ray 0 is rightmost

    def draw(self, frame: Image.Image, now: int) -> None:
        left, top, right, bottom = _VIEW
        pen, horizon = ImageDraw.Draw(frame), (top + bottom) // 2
        pen.rectangle((left, top, right, horizon), _SKY)
        pen.rectangle((left, horizon, right, bottom), _FLOOR)
        for ray in np.flatnonzero(self.colours[now] >= 0):
            nearness = self.nearness[now, ray]
            half = nearness * (horizon - top)
            lit = np.multiply(ImageColor.getrgb(_SEEN[self.colours[now, ray]]), 0.6 + nearness / 3)
            column = (self.edges[ray + 1], horizon - half, self.edges[ray], horizon + half)
            pen.rectangle(column, tuple(lit.astype(int)))


class _Units:
    """A square a unit for the present moment, beside the whole episode with a cursor."""

    def __init__(self, episode: Recording, background: Image.Image) -> None:
        self.titles = {"Its units now": _UNITS, "Each unit over the episode": _RASTER}
        z = deviations(episode["activity"].transpose("time", "unit").values, axis=0)
        self.shades = MAP_COLOURS(z / MAP_LIMIT / 2 + 0.5, bytes=True)[..., :3]
        self.side = math.ceil(math.sqrt(z.shape[1]))
        _paste(background, self.shades.swapaxes(0, 1), _RASTER)

    def draw(self, frame: Image.Image, now: int) -> None:
        squares = np.full((self.side**2, 3), 255, np.uint8)
        squares[: self.shades.shape[1]] = self.shades[now]
        _paste(frame, squares.reshape(self.side, self.side, 3), _UNITS)
        left, top, right, bottom = _RASTER
        cursor = left + (now + 0.5) / len(self.shades) * (right - left)
        ImageDraw.Draw(frame).line([cursor, top - 4, cursor, bottom + 4], INK, 3)


def _paste(frame: Image.Image, pixels: np.ndarray, box: tuple[int, int, int, int]) -> None:
    size = (box[2] - box[0], box[3] - box[1])
    frame.paste(Image.fromarray(pixels).resize(size, Image.Resampling.NEAREST), box[:2])


def _palette(inks: list[str]) -> Image.Image:
    """One palette for all frames, so that colours never flicker and only changes are stored."""
    solid = dict.fromkeys(["white", _SKY, _FLOOR, _TRAIL, _AGENT, *RAY_INKS, *inks])
    rgb = np.array([ImageColor.getrgb(ink) for ink in solid])
    seen = np.array([ImageColor.getrgb(ink) for ink in _SEEN])
    colours = [
        rgb,
        MAP_COLOURS(np.linspace(0, 1, 65), bytes=True)[:, :3],
        *(seen * light for light in np.linspace(0.6, 0.94, 12)),
        *(255 + (rgb[1:] - 255) * cover for cover in (0.5, 0.25, 0.75)),
    ]
    palette = Image.new("P", (1, 1))
    palette.putpalette(np.concatenate(colours)[:256].astype(np.uint8).tobytes())
    return palette
