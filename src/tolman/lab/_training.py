"""Raising an agent, in a way that survives being killed at any moment."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

import filelock
import jax
import numpy as np

from tolman.core import Agent, Brain, Environment, Episodes, Learner, State
from tolman.data import InputError, save_dataset, write_text

from ._arrays import load_tree, save_tree
from ._evaluation import record
from ._job import Job
from ._ledger import PROGRESS_COLUMNS, Ledger


@jax.jit
def update(
    learner: Learner, environment: Environment, agent: Agent, state: State
) -> tuple[State, Episodes]:
    """One update. It compiles once for all agents whose constant settings agree."""
    return learner.update(environment, agent, state)


def train(job: Job) -> None:
    """Raise one agent to the end, from wherever it was left."""
    setup = job.setup
    parts = (setup.learner, setup.environment(), setup.agent)
    with Upbringing.resumed(job) as (upbringing, state):
        compiled = update.lower(*parts, state).compile()
        while not upbringing.ledger.finished:
            began = time.perf_counter()
            state, episodes = compiled(*parts, state)
            episodes = jax.device_get(episodes)
            if upbringing.absorb(setup.learner.brain(state), episodes, time.perf_counter() - began):
                upbringing.save(state)


class Upbringing:
    """The bookkeeping of one agent's training.

    A save writes checkpoints, recordings and rows of progress first, and the state last. Whatever
    a crash leaves beyond the saved state is written again, with the same content.
    """

    def __init__(self, job: Job, ledger: Ledger, state: State) -> None:
        self.job, self.ledger = job, ledger
        self._rows = "" if ledger.progress_bytes else PROGRESS_COLUMNS
        # Onset is found late and rounded, so any brain since the last save may yet be wanted.
        self._brains = {ledger.update: job.setup.learner.brain(state)}

    @classmethod
    @contextmanager
    def resumed(cls, job: Job) -> Iterator[tuple["Upbringing", State]]:
        """Take charge of an agent's folder, and give the state to go on from."""
        folder = job.folder
        folder.path.mkdir(parents=True, exist_ok=True)
        # A killed run's worker may take a moment to notice that it is an orphan.
        with filelock.FileLock(folder.path / ".lock"):
            if folder.state.exists():
                state, ledger = _load(job)
                write_text(folder.status, ledger.model_dump_json())
            else:
                state, ledger = job.initial_state(), Ledger()
                ledger.plan(job.setup)
            yield cls(job, ledger, state), state

    def absorb(self, brain: Brain, episodes: Episodes, seconds: float) -> bool:
        """Take note of one update, and say whether it is time to save."""
        self._rows += self.ledger.absorb(self.job.setup, episodes)
        self.ledger.train_seconds += seconds
        self._brains[self.ledger.update] = brain
        return self.ledger.finished or self.ledger.update % self.job.setup.checkpoints.every == 0

    def save(self, state: State) -> None:
        """Make everything up to the latest update permanent."""
        ledger, folder, latest = self.ledger, self.job.folder, self._brains[self.ledger.update]
        if not all(np.isfinite(array).all() for array in jax.tree.leaves(latest)):
            raise FloatingPointError(
                f"its weights stopped being finite by update {ledger.update}. Lower the learning "
                "rate, or look for NaN in what its senses give"
            )
        for number, brain in self._brains.items():
            if checkpoint := ledger.due(self.job.setup, number):
                self._keep(number, brain)
                earlier = [old for old in ledger.checkpoints if old.update != number]
                ledger.checkpoints = [*earlier, checkpoint]
        with folder.progress.open("ab") as file:
            file.truncate(ledger.progress_bytes)
            ledger.progress_bytes += file.write(self._rows.encode())
            file.flush()
            os.fsync(file.fileno())
        save_tree(folder.state, state, ledger.model_dump_json())
        write_text(folder.status, ledger.model_dump_json())
        self._rows, self._brains = "", {ledger.update: latest}

    def _keep(self, number: int, brain: Brain) -> None:
        job, setup = self.job, self.job.setup
        probes = {name: probe.environment() for name, probe in job.probes.items()}
        episodes = record(probes, setup.agent, brain, setup.evaluation, job.evaluation_key)
        save_tree(job.folder.checkpoint(number), brain)
        save_dataset(job.folder.recording(number), episodes)


def _load(job: Job) -> tuple[State, Ledger]:
    folder = job.folder
    try:
        state, note = load_tree(folder.state, job.state_shapes)
        ledger = Ledger.model_validate_json(note)
        if not folder.progress.exists() or folder.progress.stat().st_size < ledger.progress_bytes:
            raise InputError(f"{folder.progress} has lost rows.")
    except InputError as error:
        raise InputError(f"{error} Delete {folder.path} to raise this agent anew.") from None
    return state, ledger
