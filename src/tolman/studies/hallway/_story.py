"""The report's words."""

from collections.abc import Iterator

import pandas as pd

from tolman.lab import Run

from ._published import STRAIGHT_COLLISIONS
from ._settings import GRIDS, RECIPES, SETTINGS

TITLE = "Walking a hallway with phosphene vision"
QUESTION = (
    "A cortical implant lets a blind person see only dots of light, called phosphenes. How many "
    "does it take to walk down a hallway without hitting the boxes in it? Agents learn to do so "
    "from simulated phosphenes, and their collisions rate the implant's design. This run repeats a "
    "study by de Ruyter van Steveninck."
)
CITATION = (
    "Jaap de Ruyter van Steveninck, doctoral thesis, chapter 3. The people's results are from de "
    "Ruyter van Steveninck et al. (2022), Journal of Vision 22(2):1."
)


def answer(scores: pd.DataFrame) -> str:
    """The collisions of the baselines, and of the coarsest and the finest grids."""
    means = scores.groupby("condition", sort=False)["collisions"].mean()
    ways = {"blind": "when blind", "camera": "with a camera"}
    for texture in ("plain", "complex"):
        own = [name for name in means.index if GRIDS.get(name, [""])[0] == texture]
        for name in own if len(own) <= 3 else (*own[:2], own[-1]):
            ways[name] = "with {1} × {1} phosphenes in the {0} hallway".format(*GRIDS[name])
    if not (known := [name for name in ways if name in means]):
        known = list(dict.fromkeys([means.idxmin(), means.idxmax()]))
    *others, last = (f"{means[name]:.1f} {ways.get(name, f'in {name}')}" for name in known)
    listed = f"{', '.join(others)} and {last}" if others else last
    return (
        f"Walking straight down the test course hits {STRAIGHT_COLLISIONS} boxes. On average, "
        f"agents hit {listed}."
    )


def caveat(run: Run) -> str:
    """Where this run departs from the published one."""
    return " ".join(_limits(run))


def _limits(run: Run) -> Iterator[str]:
    recipe, agents = run.experiment.recipe, run.agents.values()
    if recipe == "fast":
        yield (
            "The recipe `fast` keeps the task and the phosphenes, but a small network learns from "
            "whether each is lit, and the baselines learn from 32 × 32 pixels through one "
            "convolution."
        )
    elif any(dict(agent.setup.world)["length"] == 200 for agent in agents):
        yield "Episodes have the text's 200 steps forward; the published curves used 100."
    if any(agent.ledger.steps < RECIPES[recipe]["steps"] for agent in agents):
        yield "Training is shorter than the recipe's, so the agents may be far from their best."
    if set(SETTINGS["conditions"]) - {agent.condition for agent in agents}:
        yield "Some claims need the full study, `--size paper`."
    yield "Our textures are procedural, and the rules that judge the claims are ours."
