"""One agent's share of an experiment, resolved so that any process can carry it out."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import jax
import jax.random as jr
from jaxtyping import PRNGKeyArray

from tolman.core import Agent, Brain, Environment, Learner, State

from ._experiment import Setup, Subject, Surroundings
from ._folder import AgentFolder


@dataclass(frozen=True)
class Job:
    """Who is raised, how, and where the results go."""

    subject: Subject
    setup: Setup
    probes: dict[str, Surroundings]
    root_seed: int
    run_folder: Path

    @property
    def folder(self) -> AgentFolder:
        """The agent's own folder."""
        return AgentFolder.of(self.run_folder, self.subject)

    @property
    def evaluation_key(self) -> PRNGKeyArray:
        """The same for all agents and checkpoints, so that they meet the same episodes."""
        return jr.fold_in(jr.key(self.root_seed), 0)

    def initial_state(self) -> State:
        """The learner's state before training. Other conditions and seeds do not affect it."""
        key = jr.fold_in(jr.key(self.root_seed), 1)
        for number in (zlib.crc32(self.subject.condition.encode()), self.subject.seed):
            key = jr.fold_in(key, number)
        return _init(self.setup.learner, self.setup.environment(), self.setup.agent, key)

    @cached_property
    def state_shapes(self) -> State:
        """The structure of the learner's state, without computing one."""
        return jax.eval_shape(self.initial_state)

    @property
    def brain_shapes(self) -> Brain:
        """The structure of a checkpoint."""
        return self.setup.learner.brain(self.state_shapes)


@jax.jit
def _init(learner: Learner, environment: Environment, agent: Agent, key: PRNGKeyArray) -> State:
    return learner.init(environment, agent, key)
