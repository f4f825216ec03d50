"""The study of an experiment that names none."""

from typing import final

from tolman.analysis import episode_table
from tolman.lab import Analysis, Run, Study, TrainedAgent
from tolman.report import Report


@final
class General(Study):
    """What can be said of any experiment."""

    name = ""
    summary = "Your own experiment"

    def analyse(self, run: Run, explore: TrainedAgent | None) -> Analysis:
        metrics = {
            name: episode_table(agent.recording())[["length", "reward"]].mean().to_dict()
            for name, agent in run.agents.items()
        }
        return Analysis(metrics, Report(run.folder.name, "What did the agents learn?", ""))
