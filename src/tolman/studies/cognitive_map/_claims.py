"""The claims: C1 to C6 test the parts, and C7 to C14 the paper's idea. It gives no numbers."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from string import ascii_lowercase
from typing import Any

import numpy as np
import pandas as pd

from tolman.analysis import MeanInterval, difference_interval, mean_interval
from tolman.lab import Check, Claim, Measures, judge
from tolman.report import Finding, readable

from ._settings import ABLATIONS, FIXED, FULL, GOALS, without


def findings(agents: pd.DataFrame, circuits: pd.DataFrame) -> list[Finding]:
    """The verdicts, from a row of measures for each agent and for each replicate of the parts."""
    settled = agents[agents["condition"].isin([FIXED, GOALS])]
    return [*_parts(circuits.assign(condition=""), settled), *_navigation(agents), *_maps(agents)]


def _parts(circuits: pd.DataFrame, settled: pd.DataFrame) -> list[Finding]:
    return [
        _judged(
            "C1",
            "The ring tracks heading.",
            circuits,
            _mean(
                "The median error after 200 turns with no compass (°)", "heading_error", below=15
            ),
            _mean("That error with the turn input cut", "heading_error_cut", above=60),
        ),
        _judged(
            "C2",
            "The default modules make grids.",
            circuits,
            _mean("The median grid score", "grid_score", above=0.8),
            _mean("The worst module's relative error of spacing", "spacing_error", below=0.1),
            _mean("The share that pass the shuffle test", "grid_cells", at_least=0.8),
            _mean("The score with velocity shuffled in time", "grid_score_jumbled", below=0.3),
        ),
        _judged(
            "C3",
            "The default modules integrate paths.",
            circuits,
            _mean("A module's median error after 200 steps", "position_error", below=0.4),
            _mean(
                "The correlation of a place's codes in two layouts", "code_correlation", above=0.9
            ),
            _mean("The error with velocity cut", "position_error_cut", above=0.4),
        ),
        _judged(
            "C4",
            "Competition makes place cells.",
            settled,
            _mean("The share of active cells with one field", "single_field", at_least=0.8),
            _mean("The median decoding error", "decoding_error", below=0.3),
            _mean("The share that pass the shuffle tests", "place_cells", at_least=0.8),
            _mean("The share with one field before learning", "single_field_unlearned", below=0.6),
        ),
        _judged(
            "C5",
            "The attractor cleans up a stored patch with a tenth of its pixels flipped.",
            settled,
            _mean("The ratio of wrong pixels after and before", "wrong_after_recall", at_most=0.5),
        ),
        _judged(
            "C6",
            "The deformable convolution is right.",
            circuits,
            _mean("Its distance from a plain one at zero offsets", "plain_error", below=1e-5),
            _mean("Its distance from a shifted one at offsets of 1", "shift_error", below=1e-5),
        ),
    ]


def _navigation(agents: pd.DataFrame) -> list[Finding]:
    fixed, goals = _of(agents, FIXED), _of(agents, GOALS)

    def beats(id: str, text: str, full: str, other: str, beside: str = "") -> Finding:
        lead = difference_interval(*(_column(_of(agents, name), "spl") for name in (full, other)))
        label = f"Held-out SPL in {full} less that in {other}"
        return _judged(id, text, agents, leads={label: lead}, compares=(full, other), beside=beside)

    oracle = _beside(_of(agents, "layouts-oracle"), {"With true coordinates, SPL": "spl"})
    gain = _column(goals, "success_rate") - _column(goals, "swapped.success_rate")
    return [
        _judged(
            "C7",
            "The agent navigates.",
            fixed,
            _mean("Success in the fixed task", "success_rate", at_least=0.9),
            _mean("SPL", "spl", at_least=0.7),
            _mean("The number of collisions an episode", "collisions", below=1),
            beside=_beside(fixed, {"A random policy's success": "random.success_rate"}),
        ),
        beats("C8", "The map generalises to new layouts.", FULL, "layouts-end-to-end", oracle),
        *(
            beats(f"C9{letter}", f"It helps to have {part}.", FULL, without(switch))
            for letter, (switch, part) in zip(ascii_lowercase, ABLATIONS.items(), strict=False)
        ),
        beats("C10a", "The critics' loss shapes the latents p.", GOALS, "goals-stop-latents"),
        beats("C10b", "The critics' loss shapes the goal code.", GOALS, "goals-stop-code"),
        _judged(
            "C11",
            "The goal code carries the goal.",
            goals.assign(gain=gain),
            _mean("Held-out success less that with another goal's code", "gain", at_least=0.3),
            _mean("R² of a linear read-out of held-out goals", "goal_r2", above=0.7),
            beside=_beside(
                goals,
                {
                    "Success with a zero code": "blank.success_rate",
                    "The share of held-out goals that the walk never found": "goals_unfound",
                },
            ),
        ),
    ]


def _maps(agents: pd.DataFrame) -> list[Finding]:
    fixed, goals = _of(agents, FIXED), _of(agents, GOALS)

    def lead(own: str, control: str, rows: pd.DataFrame = goals) -> MeanInterval:
        return mean_interval(_column(rows, own) - _column(rows, control))

    excess = "The percentage of steps in a bin at a bend less that in the route's other bins"
    return [
        _judged(
            "C12",
            "The latents resemble place cells.",
            goals,
            _mean(
                "The share of used latents with spatial information",
                "latents_spatial",
                at_least=0.5,
            ),
            leads={
                "Their information less an untrained encoder's (bits)": lead(
                    "information", "information_untrained"
                )
            },
        ),
        _judged(
            "C13",
            "Hot spots lie at turns.",
            fixed,
            leads={
                excess: mean_interval(_column(fixed, "bend_excess")),
                "Its lead over a random walk's": lead("bend_excess", "bend_excess_aimless", fixed),
            },
            beside=_beside(fixed, {"p, with labels permuted": "bend_p"}),
        ),
        _judged(
            "C14",
            "Predicted paths match actual ones.",
            goals,
            _mean("Their overlap", "overlap", at_least=0.6),
            leads={
                "Its lead over a straight line's": lead("overlap", "overlap_straight"),
                "Its lead over another episode's prediction": lead("overlap", "overlap_other"),
            },
        ),
    ]


def _judged(
    id: str,
    text: str,
    rows: pd.DataFrame,
    *checks: Check,
    leads: Mapping[str, MeanInterval] = {},
    compares: Sequence[str] = (),
    beside: str = "",
) -> Finding:
    """A claim whose `leads` must also be above 0, with 95% t intervals that exclude it."""
    values: Any = defaultdict(lambda: np.full(len(rows), np.nan))
    values |= {name: column.to_numpy() for name, column in rows.items()}
    agents = Measures(rows["condition"].to_numpy(str), values)
    every = [*checks, *(Check.lead(label, own) for label, own in leads.items())]
    return judge(Claim(id, text, every, compares=compares), agents).noting(beside)


def _mean(label: str, measure: str, **bounds: Any) -> Check:
    return Check(label, lambda agents: agents[measure].mean(), **bounds)


def _of(agents: pd.DataFrame, condition: str) -> pd.DataFrame:
    return agents[agents["condition"] == condition]


def _column(agents: pd.DataFrame, measure: str) -> np.ndarray:
    return agents.reindex(columns=[measure])[measure].to_numpy(float)


def _beside(agents: pd.DataFrame, measures: Mapping[str, str]) -> str:
    """Controls that no rule rests on."""
    means = agents.reindex(columns=[*measures.values()]).mean()
    pairs = zip(measures, means, strict=True)
    return " ".join(f"{label}: {readable(mean)}." for label, mean in pairs if pd.notna(mean))
