"""The figures on play: scores, learning and resources."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from tolman import plots
from tolman.plots import BLUE, GREEN, GREY, ORANGE, PINK

from ._designs import FOVEAL, PUBLISHED, SINGLE
from ._frontier import fitted
from ._results import RESOURCES, SCORES

_ROOM = (-0.03, 1.03)
_KINDS = (("win_score", BLUE, "plain"), ("sticky_win_score", ORANGE, "sticky"))


def scores(agents: pd.DataFrame) -> Figure:
    """Each agent's two scores beside the paper's, with its condition's neurons."""
    groups = dict(iter(agents.groupby("condition", sort=False)))
    figure, (ax,) = plots.panels(width=min(2.8 + 0.62 * len(groups), plots.PAGE_WIDTH), height=2.7)
    for (score, colour, label), shift in zip(_KINDS, (-0.19, 0.19), strict=True):
        places = np.arange(len(groups)) + shift
        means = [own[score].mean() for own in groups.values()]
        ax.bar(places, means, 0.36, color=colour, alpha=0.35, label=f"{label.title()} actions")
        for place, own in zip(places, groups.values(), strict=True):
            spread = np.linspace(-0.13, 0.13, len(own) + 2)[1:-1]
            ax.scatter(place + spread, own[score], 9, color=colour, lw=0, zorder=3)
    known = {place: PUBLISHED[name][3] for place, name in enumerate(groups) if name in PUBLISHED}
    if known:
        places = np.array([*known])
        ax.hlines([*known.values()], places - 0.42, places + 0.42, "k", lw=1.2, label="The paper")
    labels = [f"{name}\n{own['neurons'].mean():,.0f}" for name, own in groups.items()]
    ax.set_xticks(range(len(groups)), labels)
    ax.set_xlabel("Agent, and its neurons")
    _as_score(ax, "Win score on the cartridge")
    ax.set_ylim(bottom=0)
    figure.legend(loc="outside right center")
    return figure


def settling(errors: pd.DataFrame, course: pd.DataFrame, pairs: Mapping[str, str]) -> Figure:
    """The sparse code's error by step, and learning with 10 steps and with 25."""
    count = 1 + len(pairs)
    figure, axes = plots.panels(1, count, width=min(3.2 * count, plots.PAGE_WIDTH), height=2.3)
    for name, own in errors.groupby("condition", sort=False):
        axes[0].plot(own.groupby("step")["error"].mean(), label=name)
    axes[0].axvline(10, color=GREY, lw=0.7, ls=":")
    axes[0].set(xlabel="Step of the sparse code", ylabel="Relative squared error", ylim=(0, None))
    axes[0].legend()
    for ax, (longer, usual) in zip(axes[1:], pairs.items(), strict=True):
        for name, colour, label in ((usual, BLUE, "10 steps"), (longer, ORANGE, "25 steps")):
            _curve(ax, course[course["condition"] == name], colour, label)
        ax.set_title(usual)
        ax.legend(loc="lower right")
    if pairs:
        plots.letter(axes)
    return figure


def grids(conditions: pd.DataFrame) -> Figure:
    """Each score over the designs: without a fovea, and with one for each number of frames."""
    panels = [("No fovea", SINGLE, "frames", "Frames")] + [
        (f"A fovea, {text}", [d for d in FOVEAL if d.frames == frames], "window", "Fovea's side")
        for frames, text in ((1, "one frame"), (2, "two frames"))
    ]
    figure, axes = plots.panels(2, 3, height=4.4)
    cells = ((score, *panel) for score in SCORES for panel in panels)
    for ax, (score, title, designs, across, label) in zip(axes, cells, strict=True):
        table = pd.DataFrame(designs).assign(
            win=conditions[score].reindex([design.name for design in designs]).to_numpy()
        )
        grid = table.pivot(index="resolution", columns=across, values="win")
        smooth = "bicubic" if grid.notna().all(axis=None) else "nearest"
        image = ax.imshow(grid, vmin=0, vmax=1, origin="lower", aspect="auto", interpolation=smooth)
        for (row, column), win in np.ndenumerate(grid.to_numpy(float)):
            text, ink = "–" if np.isnan(win) else f"{100 * win:.0f}", "w" if win < 0.55 else "k"
            ax.text(column, row, text, color=ink, ha="center", va="center", size=7.5)
        ax.set_xticks(range(grid.shape[1]), grid.columns)
        ax.set_yticks(range(grid.shape[0]), grid.index)
        sticky = ", sticky" * (score != "win_score")
        ax.set(title=title + sticky, xlabel=label, ylabel="Periphery's side")
    plots.colour_bar(axes, image, "Win score")
    image.colorbar.formatter = PercentFormatter(1)  # type: ignore[union-attr]
    return figure


def learning(course: pd.DataFrame, agents: pd.DataFrame, names: Sequence[str]) -> Figure:
    """A panel for each condition: its curve, and at its right the final score on the cartridge."""
    figure, axes = _panel_each(names)
    for ax, name in zip(axes, names, strict=True):
        own, final = course[course["condition"] == name], agents[agents["condition"] == name]
        _curve(ax, own, GREEN, "Our own Pong, sticky")
        for place, (score, colour, label) in enumerate(_KINDS, start=1):
            at = np.full(len(final), own["steps"].max() * (1 + 0.05 * place))
            ax.scatter(at, final[score], 12, color=colour, lw=0, label=f"Cartridge, {label}")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def distributions(games: pd.DataFrame, names: Sequence[str]) -> Figure:
    """A panel for each condition: the histogram of its games' scores."""
    figure, axes = _panel_each(names)
    for ax, name in zip(axes, names, strict=True):
        for score, colour, label in _KINDS:
            wins = games["win"][(games["condition"] == name) & (games["score"] == score)]
            shares = np.full(len(wins), 1 / len(wins))
            bins = np.linspace(0, 1, 21).tolist()
            ax.hist(
                wins, bins, weights=shares, color=colour, alpha=0.55, label=f"Cartridge, {label}"
            )
        ax.set(xlabel="A game's win score", ylabel="Games")
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure


def frontiers(designs: pd.DataFrame) -> Figure:
    """Each score against each resource, with a curve for each kind of agent."""
    figure, axes = plots.panels(2, 3, height=4.4, sharey=True, sharex="col")
    is_foveal = designs["window"] > 0
    kinds = [
        (designs[is_foveal], "A fovea", "D", "-"),
        (designs[~is_foveal & (designs["frames"] > 1)], "No fovea", "o", "--"),
    ]
    inks = {1: BLUE, 2: ORANGE, 3: GREEN, 4: PINK}
    cells = ((score, resource) for score in SCORES for resource in RESOURCES)
    for ax, (score, resource) in zip(axes, cells, strict=True):
        for own, kind, marker, line in kinds:
            for frames, alike in own.groupby("frames"):
                label, ink = f"{kind}, n = {frames:g}", inks.get(frames, GREY)
                face = ink if marker == "D" else "none"
                ax.plot(alike[resource], alike[score], marker, ms=3.6, c=ink, mfc=face, label=label)
            if curve := fitted(own[resource].to_numpy(float), own[score].to_numpy(float)):
                at = np.geomspace(own[resource].min(), own[resource].max(), 100)
                ax.plot(at, curve(at), line, color="0.25", lw=1, label=f"{kind}, fitted", zorder=1)
        ax.set(xscale="log", xlabel=RESOURCES[resource] if score != "win_score" else "")
        ax.xaxis.set_major_formatter(EngFormatter(sep=""))
        ax.xaxis.set_minor_formatter("")
        _as_score(ax, SCORES[score] if resource == "neurons" else "")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center")
    return figure


def _panel_each(names: Sequence[str]) -> tuple[Figure, list[Axes]]:
    columns = min(len(names), 3)
    rows = math.ceil(len(names) / columns)
    width = min(plots.PAGE_WIDTH, 1.6 + 2.4 * columns)
    figure, axes = plots.panels(rows, columns, width=width, height=0.3 + 2 * rows, count=len(names))
    for ax, name in zip(axes, names, strict=False):
        ax.set_title(name)
    return figure, axes


def _curve(ax: Axes, games: pd.DataFrame, colour: str, label: str) -> None:
    """The mean of the games at each checkpoint, in one standard deviation."""
    by_steps = games.groupby("steps")["win"]
    mean, spread = by_steps.mean(), by_steps.std()
    ax.fill_between(mean.index, mean - spread, mean + spread, color=colour, alpha=0.18, lw=0)
    ax.plot(mean, color=colour, label=label)
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    ax.locator_params(axis="x", nbins=4)
    ax.set_xlabel("Training steps")
    _as_score(ax, "Win score")


def _as_score(ax: Axes, label: str) -> None:
    ax.set(ylim=_ROOM, ylabel=label)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
