"""Whether the landmark-sensitive units cause shortcut use, which the paper leaves open."""

from functools import partial

import numpy as np
import pandas as pd

from tolman import plots
from tolman.analysis import MeanInterval, mean_interval
from tolman.lab import FEWEST_AGENTS
from tolman.report import Figure, Section, Table

from .._measures._lesions import DOSES, RANDOM_DRAWS
from .._results import WHO, Results
from ._drawing import GREY, RED, Drawing, finished

_ALL = "All sensitive"
_SIZES = [*(f"{dose} units" for dose in DOSES), _ALL]
_OUTCOMES = {"shortcut_rate": "Shortcut rate", "success_closed": "Goal reached, door closed"}
_COLOURS = {"Intact": "#333333", "Most sensitive": RED, "Random": GREY}


def section(results: Results) -> Section | None:
    """The lesions, and what they show."""
    if not results.lesions:
        return None
    table = _by_agent(results)
    effects = [
        (size, label, *map(float, _effect(table, size, outcome)))
        for outcome, label in _OUTCOMES.items()
        for size in _SIZES
    ]
    columns = ["lesion", "outcome", "sensitive less random", "from", "to", "agents"]
    return Section(
        "Lesions",
        "The paper finds that landmark sensitivity goes with use of the shortcut. Does it cause it? "
        "We silence the most sensitive units of each trained agent by holding them at their mean, "
        f"and compare that with silencing as many units drawn from all of them, {RANDOM_DRAWS} "
        "times. Success with the door closed shows whether a lesion spares navigation as such."
        f"\n\n{answer(results)}",
        [
            Figure(
                "lesions",
                "Silencing sensitive and random units.",
                f"The {len(results.lesions)} of {len(results.final)} agents that use the shortcut "
                "at all and could be run again. Dots are agents, and bars the 95% intervals of "
                f"their means. “{_ALL}” is every unit that scores above 21.",
                partial(_draw, table),
                table,
            ),
            Table(
                "lesion-effects",
                "What the choice of units does.",
                "The mean difference within agents, with its 95% interval. Below zero, silencing "
                "the sensitive units does more harm.",
                pd.DataFrame(effects, columns=columns),
            ),
        ],
    )


def answer(results: Results) -> str:
    """The finding for the whole sensitive group, and then for the smallest lesion."""
    table = _by_agent(results)
    return " ".join(_sentence(table, size) for size in (_ALL, _SIZES[0])).strip()


def _sentence(table: pd.DataFrame, size: str) -> str:
    mean, low, high, agents = _effect(table, size, "shortcut_rate")
    if not agents:
        return ""
    own = table[table["lesion"] == size]
    rate = own.groupby("silenced")["shortcut_rate"].mean()
    which = f"all sensitive units ({own['units'].mean():.0f} on average)"
    which = which if size == _ALL else f"only the {DOSES[0]} most sensitive"
    if agents < FEWEST_AGENTS:
        verdict = "too few agents to tell the two apart"
    else:
        sign = "more harm" if high < 0 else "less harm" if low > 0 else "no clear difference"
        points = [f"{100 * value:+.0f}".replace("-", "−") for value in (mean, low, high)]
        verdict = "{}, by {} points (95% interval {} to {})".format(sign, *points)
    return (
        f"Silencing {which} takes the shortcut rate from {rate['Intact']:.0%} to "
        f"{rate['Most sensitive']:.0%}, against {rate['Random']:.0%} for as many random ones: "
        f"{verdict}."
    )


def _by_agent(results: Results) -> pd.DataFrame:
    """A row for each agent, size of lesion and choice of units, with random draws averaged."""
    rows = pd.concat(own.to_dataframe().assign(agent=name) for name, own in results.lesions.items())
    rows["lesion"] = np.where(rows["all_sensitive"], _ALL, rows["units"].astype(str) + " units")
    rows["silenced"] = np.where(rows["targeted"], "Most sensitive", "Random")
    keys = ["agent", "lesion", "units", "silenced"]
    lesioned = rows.groupby(keys, sort=False)[list(_OUTCOMES)].mean().reset_index()
    sizes = lesioned[keys[:-1]].drop_duplicates().assign(silenced="Intact")
    intact = sizes.merge(results.final[["agent", *_OUTCOMES]])
    return results.final[WHO].merge(pd.concat([intact, lesioned]))


def _effect(table: pd.DataFrame, size: str, outcome: str) -> MeanInterval:
    own = table[table["lesion"] == size].pivot(index="agent", columns="silenced", values=outcome)
    own = own.reindex(columns=list(_COLOURS))
    return mean_interval(own["Most sensitive"] - own["Random"])


def _draw(table: pd.DataFrame) -> Drawing:
    figure, axes = plots.panels(1, 2, height=2.5)
    shown = table[(table["silenced"] != "Intact") | ~table.duplicated(["agent", "silenced"])]
    shown = shown.assign(column=shown["silenced"] + shown["lesion"])
    shown.loc[shown["silenced"] == "Intact", "column"] = "Intact"
    sizes = [size for size in _SIZES if (table["lesion"] == size).any()]
    colours = {"Intact": _COLOURS["Intact"]}
    colours |= {kind + size: _COLOURS[kind] for size in sizes for kind in list(_COLOURS)[1:]}
    for ax, (outcome, label) in zip(axes, _OUTCOMES.items(), strict=True):
        plots.dots(ax, shown, outcome, by="column", colours=colours)
        places = [0, *np.arange(len(sizes)) * 2 + 1.5]
        ax.set_xticks(places, ["None", *sizes], rotation=0, ha="center")
        ax.set(xlabel="Units silenced", ylabel=label, ylim=(-0.04, 1.04))
    return finished(figure, axes, _COLOURS)
