"""A world and what an agent senses in it, before any training."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from tolman.data import Recording, layout_of

from ._arena import arena
from ._colours import DISTINCT, INK
from ._scene import RAY_INKS, door_states, ray_ends
from ._style import panels, style

_MOST_BARS = 400


@style()
def preview(starts: Recording, observation: Mapping[str, np.ndarray]) -> Figure:
    """The arena with some starting poses, beside each sense's output at the first of them."""
    has_arena = {"x", "y"} <= set(starts)
    figure, axes = panels(1, has_arena + len(observation), height=3.2)
    if has_arena:
        _starting_poses(axes.pop(0), starts)
    for ax, (name, values) in zip(axes, observation.items(), strict=True):
        ax.set_title(f"The sense “{name}”{' at the marked start' * has_arena}")
        if values.ndim == 2 or (values.ndim == 3 and values.shape[-1] == 3):
            ax.imshow((values - values.min()) / (np.ptp(values) or 1), cmap="gray")
        else:
            flat = values.ravel().astype(float)
            width = 0.8 if flat.size <= _MOST_BARS else 1
            ax.bar(np.arange(flat.size), flat, width, color=DISTINCT[0], linewidth=0)
            ax.set(xlabel="Input", ylabel="Value")
            ax.locator_params(axis="x", integer=True)
    return figure


def _starting_poses(ax: Axes, starts: Recording) -> None:
    x, y = starts["x"].values, starts["y"].values
    open_doors = [door for door, is_open in door_states(starts).items() if is_open[0]]
    ax.scatter(x, y, 6, color=DISTINCT[0], alpha=0.5, linewidths=0)
    ends, colours = (each[0] for each in ray_ends(starts))
    rays = [[(x[0], y[0]), end] for end in ends]
    ax.add_collection(LineCollection(rays, colors=[RAY_INKS[c] for c in colours], linewidths=0.6))
    ax.scatter(x[0], y[0], 30, color=INK, zorder=3)
    arena(ax, layout_of(starts), open_doors=open_doors)
    ax.set_title(f"{len(x)} starts")
