"""The part of a report that sets two sources of cells side by side."""

from functools import partial

import numpy as np
import pandas as pd

from tolman import plots
from tolman.analysis.cells import Comparison

from ._cards import card_scores
from ._cell_source import CellSource
from ._content import Figure, Section, Table


def comparison_summary(comparison: Comparison) -> str:
    """How alike the two codes are, in words."""
    sentences = []
    if (found := comparison.similarity) is not None and not found.attrs["reason"]:
        sentences.append(
            f"Their representational similarity is {found['similarity']:.2f}, or "
            f"{found['similarity_beyond_distance']:.2f} beyond what distance explains."
        )
    if comparison.remapping is not None:
        mean = comparison.remapping["mean"].sel(measure="spatial_correlation")
        if np.isfinite(between := float(mean.loc["between"])):
            floor = float(mean.loc["floor"])
            beside = f", against {floor:.2f} for unlike units" if np.isfinite(floor) else ""
            sentences.append(f"A unit’s two maps correlate by {between:.2f} on average{beside}.")
    return " ".join(sentences)


def comparison_section(a: CellSource, b: CellSource, comparison: Comparison) -> Section:
    """Score distributions, tests of the class shares, remapping and similarity."""
    results = {a.name: a.result, b.name: b.result}
    scores = {
        name: label
        for name, label in card_scores(a).items()
        if any(result[name].notnull().any() for result in results.values())
    }
    text, items = [" ".join(comparison.warnings)], list[Figure | Table]()
    if scores:
        caption = "A curve that lies to the right has the higher scores."
        draw = partial(plots.score_distributions, results, scores)
        items.append(Figure("cells-scores", "Scores.", caption, draw, comparison.scores))
    if a.has_classes and b.has_classes:
        items.append(_differences(comparison.classes))
    if (remapped := comparison.remapping) is not None:
        caption = (
            "A: the correlation across units between the two sources, at each place. B: a dot a "
            "unit. Rate remapping lowers the overlap alone, and global remapping the correlation. "
            "C: the means, beside the floor for mismatched units and each source’s two halves."
        )
        draw = partial(plots.remapping, remapped, a.result)
        table = remapped["mean"].to_series().reset_index()
        items.append(Figure("cells-remapping", "Remapping.", caption, draw, table))
    if (found := comparison.similarity) is None:
        text.append("A track and an arena have no places in common, so there is no similarity.")
    elif reason := found.attrs["reason"]:
        text.append(f"There is no representational similarity: {reason}.")
    else:
        caption = (
            "A, B: how unlike the population’s activity is between each pair of places, row by row "
            "of the arena. C: how well the two agree, beside the floor that 95% of permutations "
            "stay under and each source’s two halves. Any smooth code finds near places alike, so "
            "the second bar takes distance out."
        )
        table = found.drop_dims(["section", "other_section"]).to_dataframe().reset_index()
        draw = partial(plots.similarity, found)
        items.append(
            Figure("cells-similarity", "Representational similarity.", caption, draw, table)
        )
    return Section("Comparison", "\n\n".join(text), items)


def _differences(classes: pd.DataFrame) -> Table:
    columns = {"Class": classes["cell_class"].unique()}
    for name, rows in classes.groupby("source", sort=False):
        columns[f"{name} (%)"] = 100 * rows["share"].to_numpy()
    columns["p"] = classes["difference_p"].to_numpy()[::2]
    caption = (
        "Fisher’s exact test takes units as independent. Those of one network or animal are not, "
        "so p describes these two sets of units, and not agents or animals at large."
    )
    return Table("cells-differences", "Shares of each class.", caption, pd.DataFrame(columns))
