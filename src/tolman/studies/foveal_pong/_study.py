"""The foveal Pong study."""

from typing import final

import pandas as pd

from tolman.lab import FEWEST_AGENTS, Analysis, Experiment, Run, Study, Table, TrainedAgent
from tolman.report import Report

from . import _measures, _sections
from ._claims import findings
from ._results import Results, further_games, measure
from ._settings import RECIPES, SETTINGS, SIZES

_QUESTION = (
    "An eye sees sharply only at its centre, and moves. Can an agent with a coarse view of the "
    "court and a small fovea that learns to follow the ball play Pong as well as one that sees "
    "everything sharply, with far fewer neurons? 8-12-2 sees the court as 8 × 8 cells, has a fovea "
    "of 12 × 12 and keeps 2 frames; 40-4 has 40 × 40 cells, no fovea and 4 frames. The win score "
    "is the agent's share of a game's points."
)
_CITATION = (
    "Chen, Kunde, Tao and Sornborger (2025), “Foveal vision reduces neural resources in "
    "agent-based game learning”, Frontiers in Neuroscience 19:1547264."
)


@final
class FovealPong(Study):
    """Chen, Kunde, Tao and Sornborger (2025), "Foveal vision reduces neural resources in
    agent-based game learning"."""

    name = "foveal-pong"
    summary = "Does a coarse view with a moving fovea play Pong as well as a sharp view?"
    times = {"smoke": "1 min", "quick": "3 min", "paper": "4 hours"}
    settings = SETTINGS
    choices = {"size": SIZES, "recipe": RECIPES}

    def experiment(self, file: Table, changes: Table, place: str) -> Experiment:
        """Size `smoke` takes a few updates, and short training draws the stages in."""
        whole = super().experiment(file, changes, place)
        if whole.size == "smoke":
            whole = whole.capped(8 * whole.learner.steps_per_update)
        conditions = {name: _drawn_in(own, whole.steps) for name, own in whole.conditions.items()}
        return whole.model_copy(update={"conditions": conditions})

    def analyse(self, run: Run, explore: TrainedAgent | None) -> Analysis:
        results = measure(run)
        foveal, single = _pair(results)
        shown = explore or next(a for a in run.agents.values() if a.condition == (foveal or single))
        (maps,) = run.measure(_measures.ball_maps, [shown], games=max(2, further_games(run) // 2))
        sections = [
            _sections.play(results),
            _sections.costs(results),
            _sections.under_sticky_actions(results),
            _sections.controls(results),
            _sections.neurons(results, shown.name, maps["heatmap"]),
        ]
        report = Report(
            "Pong with a fovea",
            _QUESTION,
            _answer(results.conditions().loc[[name for name in (foveal, single) if name]]),
            headline=_sections.headline(results),
            findings=findings(results.agents),
            caveat=_caveat(run, results),
            sections=[section for section in sections if section],
            citation=_CITATION,
        )
        return Analysis(results.agents.drop(columns="condition").to_dict("index"), report)


def _drawn_in(condition: Table, steps: int) -> Table:
    """A condition whose last stage has at least half of the steps."""
    phases, half = condition.get("phases"), condition.get("steps", steps) // 2
    if not phases or phases[-1].get("start", 0) <= half:
        return condition
    starts = (half * number // len(phases) for number in range(1, len(phases) + 1))
    return condition | {"phases": [p | {"start": s} for p, s in zip(phases, starts, strict=True)]}


def _pair(results: Results) -> tuple[str, str]:
    """The conditions with and without a fovea to speak of. A kind that the run lacks is empty."""
    windows = results.conditions()["window"]
    foveal, single = ([*windows.index[kind], ""] for kind in (windows > 0, windows == 0))
    return "8-12-2" if "8-12-2" in foveal else foveal[0], "40-4" if "40-4" in single else single[0]


def _answer(pair: pd.DataFrame) -> str:
    return " ".join(
        f"{'With' if own.window else 'Without'} a fovea, {name} has {own.neurons:,.0f} neurons and "
        f"wins {own.win_score:.0%} of its points on the Atari cartridge, or "
        f"{own.sticky_win_score:.0%} with sticky actions."
        for name, own in pair.iterrows()
    )


def _caveat(run: Run, results: Results) -> str:
    games, notes = run.experiment.evaluation.episodes, []
    notes.append(
        f"Each agent played {games} games on the cartridge, and {further_games(run)} more with "
        "sticky actions."
    )
    if any(agent.setup.world.kind == "pong" for agent in run.agents.values()):
        notes.append("Training took place in our own Pong.")
    if unfinished := results.agents["unfinished_games"].sum():
        notes.append(f"Time ran out in {unfinished} plain games, which count as they stood.")
    if results.conditions()["agents"].min() < FEWEST_AGENTS:
        notes.append(f"A claim needs {FEWEST_AGENTS} agents in each condition that it compares.")
    return " ".join(notes)
