"""An experiment's settings."""

from typing import Any, Literal, NamedTuple, Self

from pydantic import Field, field_validator, model_validator

from tolman.core import Environment, Settings
from tolman.data import InputError, suggest

from ._parts import AnyAgent, AnyLearner, AnySense, AnyWorld, Unopened
from ._tables import Table, merged
from ._validation import validated

Size = Literal["smoke", "quick", "paper"]

MAX_AGENTS = 100_000


class Onset(Settings):
    """When learning sets in. Checkpoints and the end of training then count from there."""

    length: float = Field(180.0, gt=0)
    """Onset is when the smoothed length of training episodes first falls below this."""
    smoothing: float = Field(0.01, gt=0, le=1)
    """The weight of each new episode in that running mean."""
    earliest: int = Field(200_000, ge=0)
    """Steps before which no onset counts."""
    wait: int = Field(10_000_000, gt=0)
    """An agent with no onset by this many steps stops, and is reported as a non-starter."""
    steps_after: int = Field(6_000_000, gt=0)
    """Steps to train for after onset."""


class Checkpoints(Settings):
    """When weights are kept and evaluated. The untrained and the final ones always are."""

    every: int = Field(10, gt=0, le=1000)
    """Updates between the saves that a stopped run resumes from. Onset is rounded to these."""
    count: int = Field(11, gt=0, le=10_000)
    """Checkpoints spread evenly over training, if `at` is empty."""
    at: tuple[int, ...] = ()
    """Checkpoints, in updates since onset or, where there is no `onset`, since the start."""


class Evaluation(Settings):
    """The episodes recorded at each checkpoint. All agents and probes share their starts."""

    episodes: int = Field(50, gt=0, le=100_000)
    """Episodes in each probe."""
    greedy: bool = True
    """Take the likeliest action. If false, choose at random as in training."""
    layers: tuple[str, ...] = ()
    """The layers to record. The agent's main ones, if empty."""
    probes: dict[str, Table] = {}
    """Named changes to the world or the senses. Without any, the training world is used."""


class Surroundings(Settings):
    """What a probe can change."""

    world: AnyWorld
    """Where the agent lives."""
    senses: tuple[AnySense, ...] = Field(min_length=1)
    """What it perceives. The output of each sense that feeds no other reaches the agent."""

    def table(self) -> Table:
        """The settings as plain data."""
        return self.model_dump(mode="json", exclude_none=True)

    def environment(self) -> Environment:
        """The world with its senses."""
        return Environment(self.world, self.senses)


class Setup(Surroundings):
    """How one agent is raised: what a condition can change."""

    agent: AnyAgent
    """Its network."""
    learner: AnyLearner
    """How it learns."""
    steps: int = Field(2_000_000, gt=0, le=10**12)
    """The most training steps that an agent takes, rounded down to whole updates."""
    onset: Onset | None = None
    """When learning sets in."""
    checkpoints: Checkpoints = Checkpoints()
    """When weights are kept and evaluated."""
    evaluation: Evaluation = Evaluation()
    """The episodes recorded at each checkpoint."""

    def unopened(self) -> list[str]:
        """The users' own classes that were not imported."""
        parts: tuple[Any, ...] = (self.world, *self.senses, self.agent, self.learner)
        return [part.kind for part in parts if isinstance(part, Unopened)]

    def changed(self, model: Any, changes: Table, place: str, trust: bool) -> Any:
        """These settings, as far as `model` has them, with `changes` laid over."""
        own = {key: value for key, value in self.table().items() if key in model.model_fields}
        try:
            table = merged(own, changes)
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        return validated(model, table, place, trust)

    def probes(self, place: str, trust: bool = True) -> dict[str, Surroundings]:
        """The surroundings of each evaluation probe."""
        return {
            name: self.changed(Surroundings, changes, f"{place}, probe `{name}`", trust)
            for name, changes in (self.evaluation.probes or {"default": {}}).items()
        }


class Subject(NamedTuple):
    """One agent of an experiment."""

    condition: str
    seed: int

    @property
    def name(self) -> str:
        """Such as `p0.8-0`."""
        return f"{self.condition}-{self.seed}"


class Experiment(Setup):
    """A population: a setup, the conditions that vary it, and some agents in each."""

    study: str = ""
    """The study that analyses the run, and supplies whatever is left out here."""
    size: Size = "quick"
    """How much of the study to run."""
    preset: str = ""
    """Which of the study's sets of defaults these settings start from."""
    seed: int = Field(0, ge=0, lt=2**32)
    """The root seed. With an agent's condition and number, it decides all of its randomness."""
    seeds: int = Field(3, gt=0)
    """Agents in each condition."""
    only: tuple[str, ...] = ()
    """The conditions to run. All of them, if empty."""
    conditions: dict[str, Table] = Field({"default": {}}, min_length=1)
    """Named changes to the other settings."""

    @field_validator("conditions")
    @classmethod
    def _names_can_be_folders(cls, conditions: dict[str, Table]) -> dict[str, Table]:
        seen: dict[str, str] = {}
        for name in conditions:
            if not 0 < len(name.encode()) <= 64:
                raise ValueError(f"has the name `{name}`. Use from 1 to 64 characters")
            if (twin := seen.setdefault(name.casefold(), name)) != name:
                raise ValueError(f"`{twin}` and `{name}` differ only in case. Rename one")
        return conditions

    @model_validator(mode="after")
    def _population_exists(self) -> Self:
        for name in self.only:
            if name not in self.conditions:
                raise ValueError(f"has no condition `{name}`. {suggest(name, self.conditions)}")
        if (agents := self.seeds * len(self.only or self.conditions)) > MAX_AGENTS:
            raise ValueError(
                f"has {agents:,} agents, and the limit is {MAX_AGENTS:,}. Lower `seeds`"
            )
        return self

    def subjects(self) -> list[Subject]:
        """The agents to raise: one of each condition, then the next of each."""
        chosen = [name for name in self.conditions if name in self.only or not self.only]
        return [Subject(name, seed) for seed in range(self.seeds) for name in chosen]

    def setup(self, condition: str, place: str, trust: bool = True) -> Setup:
        """The settings of one condition. `place` says where they came from, for messages."""
        changes = self.conditions[condition]
        return self.changed(Setup, changes, f"{place}, condition `{condition}`", trust)
