"""The shortcut study."""

from typing import final

from tolman.lab import Analysis, Run, Study, TrainedAgent

from ..general import General
from ._settings import PRESETS, SETTINGS, SIZES


@final
class Shortcut(Study):
    """Liu and Borisyuk, "A Role of Environmental Complexity on Representation Learning in Deep
    Reinforcement Learning Agents"."""

    name = "shortcut"
    summary = "How does the chance of finding a shortcut open shape what an agent learns?"
    settings = SETTINGS
    choices = {"size": SIZES, "preset": PRESETS}  # noqa: RUF012

    def analyse(self, run: Run, explore: TrainedAgent | None) -> Analysis:
        return General().analyse(run, explore)
