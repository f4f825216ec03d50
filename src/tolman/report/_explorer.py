"""The explorer's data: unit maps by checkpoint, scores to sort by, and episodes to replay."""

import base64
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.colors import to_hex
from numpy.typing import ArrayLike

from tolman import plots
from tolman.data import InputError, Layout, Recording, episode_starts, layout_of

from ._content import ExplorerAgent, Widget

SHADES = 127
"""Of the colour scale: odd, so that zero has a shade. The code after the last stands for NaN."""


def explorer(agents: Sequence[ExplorerAgent]) -> Widget:
    """A widget that shows these agents' unit maps forming, and replays their episodes."""
    colours = plots.MAP_COLOURS(np.r_[np.linspace(0, 1, SHADES), np.nan])
    return Widget(
        "explorer",
        {
            "palette": [to_hex(colour) for colour in colours],
            "limit": plots.MAP_LIMIT,
            "rayColours": plots.RAY_INKS,
            "agents": [_agent(agent) for agent in agents],
        },
    )


def pack(codes: np.ndarray) -> str:
    """An array of bytes as short text, which `unpack` restores in the page, flattened."""
    steps = np.diff(codes.astype(np.uint8).ravel(), prepend=np.uint8(0))  # smooth data shrinks
    return base64.b64encode(zlib.compress(steps.tobytes(), 1)).decode()


def _shades(deviations: np.ndarray) -> str:
    position = np.clip(deviations / plots.MAP_LIMIT, -1, 1) / 2 + 0.5
    return pack(np.nan_to_num(np.rint(position * (SHADES - 1)), nan=SHADES))


def _listed(values: ArrayLike, decimals: int = 6) -> list[Any]:
    array = np.asarray(values, float)
    return np.where(np.isfinite(array), array.round(decimals).astype(object), None).tolist()


def _agent(agent: ExplorerAgent) -> dict[str, Any]:
    axes = ("checkpoint", "unit", "y", "x")
    if set(agent.maps.dims) != set(axes) or "steps" not in agent.maps.coords or not agent.maps.size:
        raise InputError(
            f"The maps of `{agent.name}` have the axes {dict(agent.maps.sizes)}. Give them "
            f"the axes {axes}, none of them empty, and a coordinate `steps` along `checkpoint`."
        )
    maps = agent.maps.transpose(*axes).sortby(["y", "x"])
    units = maps["unit"].values.astype(str)
    episodes = [_episode(agent.name, part, units) for part in _split(agent.episodes)]
    extent = plots.map_extent(maps)
    layout = agent.layout or (
        layout_of(agent.episodes[0]) if agent.episodes else Layout(bounds=extent)
    )
    scores = (agent.scores or xr.Dataset()).reindex_like(maps)
    return {
        "name": agent.name,
        "condition": agent.condition,
        "units": units.tolist(),
        "steps": _listed(maps["steps"]),
        "shape": maps.shape[2:],
        "extent": extent,
        "arena": _arena(layout),
        "maps": _shades(plots.deviations(maps.values, axis=(2, 3))),
        "scores": [
            {
                "label": score.attrs.get("long_name", str(name)),
                "values": _listed(score.transpose("checkpoint", "unit")),
            }
            for name, score in scores.items()
        ],
        "episodes": episodes,
    }


def _split(recordings: Sequence[Recording]) -> list[Recording]:
    return [
        recording.isel(time=samples)
        for recording in recordings
        for samples in np.split(np.arange(recording.sizes["time"]), episode_starts(recording)[1:])
        if len(samples)
    ]


def _arena(layout: Layout) -> dict[str, Any]:
    return {
        "bounds": layout.bounds,
        "segments": [
            {**segment.model_dump(), "colour": plots.segment_ink(segment)}
            for segment in layout.segments
        ],
    }


def _episode(agent: str, episode: Recording, units: np.ndarray) -> dict[str, Any]:
    missing = [f"`{name}`" for name in ("x", "y", "activity") if name not in episode]
    missing += [f"unit `{name}`" for name in np.setdiff1d(units, episode["unit"].values)]
    if missing:
        raise InputError(f"An episode of `{agent}` lacks {missing[0]}. Record it to replay it.")
    layout = layout_of(episode)
    activity = episode["activity"].sel(unit=units).transpose("unit", "time").values
    ends, colours = plots.ray_ends(episode)
    decimals = 3 - int(np.log10(max(layout.bounds[1] - layout.bounds[0], 1e-3)))
    return {
        "arena": _arena(layout),
        "x": _listed(episode["x"], decimals),
        "y": _listed(episode["y"], decimals),
        "heading": _listed(episode["heading"], 3) if "heading" in episode else None,
        "doors": {name: is_open.tolist() for name, is_open in plots.door_states(episode).items()},
        "rayEnds": _listed(ends, decimals),
        "rayColours": colours.tolist(),
        "activity": _shades(plots.deviations(activity, axis=1)),
    }
