"""Comparing the conditions of an experiment, in numbers and in words."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tolman.analysis import bootstrap_interval, mean_interval

FEWEST_AGENTS = 3
"""In each condition, for an interval to mean anything."""


def comparison(final: pd.DataFrame, measures: Sequence[str]) -> pd.DataFrame:
    """Each condition's mean, and its difference from the first condition's, with 95% intervals."""
    rows = []
    for probe, table in final.groupby("probe", sort=False):
        groups = dict(iter(table.groupby("condition", sort=False)))
        for measure in measures:
            values = {name: group[measure].to_numpy(float) for name, group in groups.items()}
            baseline = next(iter(values.values()))
            for condition, own in values.items():
                mean, low, high, agents = map(float, mean_interval(own))
                row = {"probe": probe, "measure": measure, "condition": condition}
                row |= {"agents": int(agents), "mean": mean}
                if agents >= FEWEST_AGENTS:
                    row |= {"low": low, "high": high}
                rows.append(row if own is baseline else row | _difference(own, baseline))
    return pd.DataFrame(rows)


def _difference(own: np.ndarray, baseline: np.ndarray) -> dict[str, float]:
    both, is_own = np.r_[own, baseline], np.arange(len(own) + len(baseline)) < len(own)
    result = {"difference": own.mean() - baseline.mean()}
    if min(len(own), len(baseline)) >= FEWEST_AGENTS:
        result["difference_low"], result["difference_high"] = bootstrap_interval(
            lambda drawn: both[drawn][is_own].mean() - both[drawn][~is_own].mean(), is_own
        )
    return result


def in_words(scores: pd.DataFrame, compared: pd.DataFrame, measure: str) -> str:
    """What the main measure says in the first probe."""
    probe = scores["probe"].iloc[0]
    rows = compared[(compared["probe"] == probe) & (compared["measure"] == measure)]
    untrained = scores[(scores["probe"] == probe) & (scores["steps"] == 0)][measure].mean()
    shown = "{:.0%}".format if measure == "success_rate" else "{:.4g}".format
    did = "succeeded in {} of episodes" if measure == "success_rate" else "earned {} an episode"
    ranked = rows.sort_values("mean", ascending=False, kind="stable")
    best, worst = ranked.iloc[0], ranked.iloc[-1]
    text = f"Trained agents {did.format(shown(best['mean']))}"
    if len(rows) > 1 and best["mean"] == worst["mean"]:
        text += " in every condition"
    elif len(rows) > 1:
        text += f" in {best['condition']}, and {shown(worst['mean'])} in {worst['condition']}"
    text += f", against {shown(untrained)} before training."
    if "difference_low" not in rows:
        return text
    clear = rows[(rows["difference_low"] > 0) | (rows["difference_high"] < 0)]["condition"]
    first = rows["condition"].iloc[0]
    if clear.empty:
        return f"{text} No condition differs from {first} by more than its 95% interval."
    names = "; ".join(clear) if len(clear) <= 3 else f"{len(clear)} conditions"
    return f"{text} The 95% interval of the difference from {first} excludes zero for {names}."
