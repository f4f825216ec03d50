"""The study's figures."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from tolman import plots

from ._settings import DETECTORS

MEASURES = {
    "map50": "mAP at IoU 0.5",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "ap_car": "AP for cars",
    "frames_per_second": "Frames per second",
}
_COLOURS = plots.condition_colours(DETECTORS.values())


def by_way(scores: pd.DataFrame) -> Figure:
    """A panel for each detector, with a dot for each agent."""
    groups = list(scores.groupby("detector", sort=False))
    ratios = [own["augmentation"].nunique() + 0.5 for _, own in groups]
    width = min(plots.PAGE_WIDTH, 1.5 + 0.6 * sum(ratios))
    figure, axes = plots.panels(
        1, len(groups), width=width, height=2.6, sharey=True, width_ratios=ratios
    )
    for ax, (name, own) in zip(axes, groups, strict=True):
        colours = dict.fromkeys(own["augmentation"], _COLOURS[name])
        plots.dots(ax, own, "map50", by="augmentation", colours=colours)
        ax.set(title=name, xlabel="", ylabel="")
        ax.grid(axis="y", linewidth=0.4, alpha=0.5)
    axes[0].set(ylabel=MEASURES["map50"], ylim=(0, None))
    return figure


def by_rate(scores: pd.DataFrame) -> Figure:
    """A line chart for each measure."""
    figure, axes = plots.panels(2, 3, sharex=True, height=3.9)
    for ax, (measure, label) in zip(axes, MEASURES.items(), strict=True):
        plots.curves(ax, scores, "rate", measure, by="detector", agent="seed", colours=_COLOURS)
        for line in ax.lines:
            line.set(marker="o", markersize=3)
        ax.margins(x=0.04)
        top = 1.25 * np.nan_to_num(scores[measure].max()) or 1
        ax.set(xlabel="", ylabel=label, ylim=(0, top if "second" in measure else min(top, 1)))
    axes[4].set_xlabel("Generated frames for each real one")
    plots.legend(figure, {name: _COLOURS[name] for name in scores["detector"]})
    return figure


def losses(curves: pd.DataFrame) -> Figure:
    """A panel for each detector, with a line for each way to augment."""
    groups = list(curves.groupby("detector", sort=False))
    colours = plots.condition_colours(curves["augmentation"])
    figure, axes = plots.panels(
        1, len(groups), width=min(plots.PAGE_WIDTH, 1.6 + 2.4 * len(groups)), height=2.1
    )
    for ax, (name, own) in zip(axes, groups, strict=True):
        plots.curves(ax, own, "steps", "loss", by="augmentation", agent="seed", colours=colours)
        ax.set(title=name, ylim=(0, None))
    plots.legend(figure, colours)
    return figure


def gallery(pictures: Mapping[str, np.ndarray]) -> Figure:
    """Titled pictures, three in a row."""
    figure, axes = _grid(-(-len(pictures) // 3), 3, next(iter(pictures.values())))
    for ax, (title, picture) in zip(axes, pictures.items(), strict=True):
        ax.imshow(picture)
        ax.set_title(title)
    return figure


def examples(
    pictures: Sequence[np.ndarray], rows: Mapping[str, pd.DataFrame], classes: Sequence[str]
) -> Figure:
    """The pictures under each row's boxes, which have a `picture`, a `label` and corners."""
    figure, axes = _grid(len(rows), len(pictures), pictures[0])
    shown = sorted({label for boxes in rows.values() for label in boxes["label"]})
    colours = plots.condition_colours(classes[label] for label in shown)
    for row, (title, boxes) in enumerate(rows.items()):
        own = axes[row * len(pictures) : (row + 1) * len(pictures)]
        own[0].set_title(title)
        for ax, picture in zip(own, pictures, strict=True):
            ax.imshow(picture, extent=(0, picture.shape[1], picture.shape[0], 0))
        for picture, label, left, top, right, bottom in boxes.itertuples(index=False):
            for colour, width in (("white", 1.7), (colours[classes[label]], 1.0)):
                size = right - left, bottom - top
                own[picture].add_artist(
                    Rectangle((left, top), *size, fill=False, ec=colour, lw=width)
                )
    plots.legend(figure, colours)
    return figure


def _grid(rows: int, columns: int, like: np.ndarray) -> tuple[Figure, list[Axes]]:
    each = min(0.9 * plots.PAGE_WIDTH / columns * like.shape[0] / like.shape[1], 3)
    figure, axes = plots.panels(rows, columns, height=rows * (each + 0.3))
    for ax in axes:
        ax.set_axis_off()
    return figure, axes
