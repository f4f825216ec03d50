"""Comparing the conditions of an experiment, in numbers and in words."""

from collections.abc import Mapping, Sequence

import pandas as pd

from tolman.analysis import difference_interval, mean_interval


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
                row |= {"agents": int(agents), "mean": mean, "low": low, "high": high}
                if own is not baseline:
                    names = ("difference", "difference_low", "difference_high")
                    row |= zip(names, map(float, difference_interval(own, baseline)), strict=False)
                rows.append(row)
    return pd.DataFrame(rows)


def final_scores(scores: pd.DataFrame) -> pd.DataFrame:
    """The rows of each agent's last checkpoint."""
    return scores[scores["steps"] == scores.groupby("agent")["steps"].transform("max")]


def in_words(scores: pd.DataFrame, measure: str, phases: Mapping[str, Mapping[str, int]]) -> str:
    """What the main measure says in each agent's first probe. `phases` gives each one's start."""
    main = scores[scores["probe"] == scores.groupby("agent")["probe"].transform("first")]
    rows = comparison(final_scores(main).assign(probe=""), [measure])
    untrained = main[main["steps"] == 0][measure].mean()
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
    for name, starts in phases.items():
        before = final_scores(main[main["steps"] <= main["agent"].map(starts)])
        text += f" Just before “{name}”, the mean over agents was {shown(before[measure].mean())}."
    if "difference_low" not in rows or rows["difference_low"].isna().all():
        return text
    clear = rows[(rows["difference_low"] > 0) | (rows["difference_high"] < 0)]["condition"]
    first = rows["condition"].iloc[0]
    if clear.empty:
        return f"{text} No condition differs from {first} by more than its 95% interval."
    names = "; ".join(clear) if len(clear) <= 3 else f"{len(clear)} conditions"
    return f"{text} The 95% interval of the difference from {first} excludes zero for {names}."
