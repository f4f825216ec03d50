"""The figures of the cognitive-map study."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from tolman import plots
from tolman.data import Layout

from ._behaviour import EXTENT, bends
from ._prediction import overlap

_BLUE, _ORANGE, _GREY = plots.BLUE, plots.ORANGE, plots.GREY
_COLUMNS = 4
_SCORES = {"spl": "SPL", "success_rate": "Success rate"}


class RateMap(NamedTuple):
    """One unit's map, in its arena."""

    title: str
    rates: xr.DataArray
    layout: Layout


class Trip(NamedTuple):
    """One episode, beside a shortest route."""

    title: str
    path: np.ndarray
    route: np.ndarray
    layout: Layout


def gallery(maps: Sequence[RateMap], trips: Sequence[Trip]) -> Figure:
    """Rate maps, then trips, four to a row."""
    rows = -(-(len(maps) + len(trips)) // _COLUMNS)
    figure, axes = plots.panels(rows, _COLUMNS, height=1.9 * rows, count=len(maps) + len(trips))
    for ax, (title, rates, layout) in zip(axes, maps, strict=False):
        ax.imshow(rates, plots.RATE_COLOURS, vmin=0, origin="lower", extent=plots.map_extent(rates))
        _arena(ax, layout, title)
    for ax, (title, path, route, layout) in zip(axes[len(maps) :], trips, strict=False):
        ax.plot(*route.T, color=_GREY, lw=0.9, ls=":")
        ax.plot(*path.T, color=_BLUE, marker="o", markevery=[0], ms=3)
        _arena(ax, layout, title)
    return figure


def learning(table: pd.DataFrame, colours: Mapping[str, str]) -> Figure:
    """The length of training episodes, in a panel for each task."""
    tasks, top = list(table.groupby("task", sort=False)), 1.05 * table["length"].max()
    figure, axes = plots.panels(1, len(tasks), height=2.7, sharey=True)
    for ax, (task, own) in zip(axes, tasks, strict=True):
        plots.curves(ax, own, "steps", "length", colours=colours)
        ax.locator_params("x", nbins=3)
        label = "Steps an episode" * (ax is axes[0])
        ax.set(title=str(task).capitalize(), xlabel="Training steps", ylabel=label, ylim=(0, top))
    plots.legend(figure, colours)
    return figure


def conditions(table: pd.DataFrame, colours: Mapping[str, str]) -> Figure:
    """SPL and success by condition."""
    rows = 1 if len(colours) <= _COLUMNS else 2
    figure, axes = plots.panels(rows, 2 // rows, height=2.4 * rows, sharex=True)
    for ax, (score, label) in zip(axes, _SCORES.items(), strict=True):
        plots.dots(ax, table, score, colours=colours)
        ax.set(xlabel="", ylabel=label, ylim=(-0.03, 1.03))
    return figure


def visits(own: xr.Dataset, layout: Layout) -> Figure:
    """Occupancy of an agent and of a random walk, under a shortest route with its bends."""
    figure, axes = plots.panels(1, 2, width=6.2, height=2.7)
    route = own["route"].values
    titles = {"occupancy": "Trained agent", "aimless_occupancy": "Random walk"}
    for ax, (name, title) in zip(axes, titles.items(), strict=True):
        plots.colour_bar(ax, _shares(ax, own[name].values), "% of steps")
        ax.plot(*route.T, color=_BLUE, lw=0.9)
        ax.plot(*route[bends(route)].T, "o", color=_BLUE, ms=3)
        _arena(ax, layout, title)
    return figure


def predictions(own: xr.Dataset, layout: Layout) -> Figure:
    """The first episodes' actual and predicted paths, over the bins that they share."""
    actual, predicted = own["actual"].values, own["predicted"].values
    distinct = np.sort(np.unique(np.nan_to_num(actual), axis=0, return_index=True)[1])
    count = min(len(distinct), _COLUMNS)
    figure, axes = plots.panels(1, count, width=min(7.2, 1.2 + 2.6 * count), height=2.8 - count / 5)
    for ax, episode in zip(axes, distinct, strict=False):
        paths = [path[~np.isnan(path[:, 0])] for path in (actual[episode], predicted[episode])]
        _shares(ax, overlap(*paths), "Greys", top=40)
        ax.plot(*paths[0].T, color=_BLUE, marker="o", markevery=[0], ms=3)
        ax.plot(*paths[1].T, color=_ORANGE, lw=1)
        ax.plot(*own["goal"].values[episode], "k*", ms=6)
        _arena(ax, layout, f"Overlap {overlap(*paths).sum():.2f}")
    plots.legend(figure, {"Actual": _BLUE, "Predicted": _ORANGE})
    return figure


def _shares(
    ax: Axes, shares: np.ndarray, colours: str = "Oranges", top: float | None = None
) -> AxesImage:
    return ax.imshow(100 * shares, colours, vmin=0, vmax=top, origin="lower", extent=EXTENT * 2)


def _arena(ax: Axes, layout: Layout, title: str) -> None:
    plots.arena(ax, layout, linewidth=0.8)
    ax.set_title(title)
