"""The bookkeeping of an agent's training, which survives being killed at any moment."""

import os
import time
from typing import Any, Self

import jax
import jax.random as jr
import numpy as np

from tolman.core import Brain, Episodes, State
from tolman.data import InputError, save_dataset, write_text

from ._arrays import load_note, load_tree, save_tree
from ._evaluation import record
from ._job import Job
from ._ledger import PROGRESS_COLUMNS, Ledger
from ._stage import Stage


class Upbringing:
    """One stage of one agent's training. Entering it takes charge of the agent's folder.

    Checkpoints and rows of progress are written first, and the state last. Whatever a crash leaves
    beyond the saved state is written again, with the same content.
    """

    def __init__(self, job: Job, stage: Stage, seconds_between_saves: float = 0) -> None:
        self.job, self.stage, self._folder = job, stage, job.folder
        self._lock, self._patience = self._folder.lock(), seconds_between_saves
        self._rows, self._saved = "", time.monotonic()
        self._brains: dict[int, Brain] = {}

    def __enter__(self) -> Self:
        self._lock.acquire()
        try:
            self._resume()
        except InputError as error:
            self.release()
            cure = f"Delete {self._folder.path} to raise this agent anew."
            raise InputError(f"{error} {cure}") from None
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def release(self) -> None:
        """Let go of the folder, and of the arrays."""
        self.inputs: tuple[Any, ...] = ()
        self._lock.release()

    @property
    def is_over(self) -> bool:
        """Whether the next update, if there is one, belongs to a later stage."""
        following = self.job.stage(self.ledger.steps + self.job.setup.learner.steps_per_update)
        return self.ledger.finished or following.start > self.stage.start

    def absorb(self, brain: Brain, episodes: Episodes, seconds: float) -> bool:
        """Take note of one update, and say whether it is time to `save`."""
        ledger, setup = self.ledger, self.job.setup
        self._rows += ledger.absorb(setup, episodes)
        ledger.train_seconds += seconds
        self._brains[ledger.update] = brain
        if ledger.update % setup.checkpoints.every and not self.is_over:
            return False
        if not all(np.isfinite(array).all() for array in jax.tree.leaves(brain)):
            raise FloatingPointError(
                f"its weights stopped being finite by update {ledger.update}. Lower the learning "
                "rate, or look for NaN in what its senses give"
            )
        for number, earlier in self._brains.items():
            if checkpoint := ledger.due(setup, number):
                save_tree(self._folder.checkpoint(number), earlier)
                others = [other for other in ledger.checkpoints if other.update != number]
                ledger.checkpoints = [*others, checkpoint]
        self._brains = {ledger.update: brain}
        return self.is_over or time.monotonic() - self._saved >= self._patience

    def save(self, state: State) -> None:
        """Make everything up to the latest update permanent."""
        ledger, folder = self.ledger, self._folder
        with folder.progress.open("ab") as file:
            file.truncate(ledger.progress_bytes)
            ledger.progress_bytes += file.write(self._rows.encode())
            file.flush()
            os.fsync(file.fileno())
        save_tree(folder.state, state, ledger.model_dump_json())
        write_text(folder.status, ledger.model_dump_json())
        self._rows, self._saved = "", time.monotonic()

    def _resume(self) -> None:
        job, stage, folder = self.job, self.stage, self._folder
        self.ledger = Ledger()
        if folder.state.exists():
            self.ledger = Ledger.model_validate_json(load_note(folder.state))
            written = folder.progress.stat().st_size if folder.progress.exists() else 0
            if written < self.ledger.progress_bytes:
                raise InputError(f"{folder.progress} has lost rows.")
            write_text(folder.status, self.ledger.model_dump_json())
        self.ledger.plan(job.setup)
        if self.is_over:
            return
        learner, environment, agent = stage.parts
        if self.ledger.update == 0:
            state = job.initial_state(stage)
        else:
            last = job.stage(self.ledger.steps)
            state = load_tree(folder.state, job.state_shapes(last))
            if last.start != stage.start:
                key = jr.fold_in(job.key(), self.ledger.update)
                state = learner.restart(environment, agent, state, key)
        self.inputs = (learner, environment, agent, state)
        self._rows = "" if self.ledger.progress_bytes else PROGRESS_COLUMNS
        # Onset is found late and rounded, so any of the latest brains may yet be a checkpoint.
        self._brains = {self.ledger.update: learner.brain(state)}


def record_checkpoints(job: Job) -> None:
    """Evaluate each checkpoint that has no recording yet."""
    folder = job.folder
    shaping = max(stage.setup.world.shaping_note() for stage in job.stages)
    with folder.lock():
        for checkpoint in folder.unrecorded(folder.ledger()):
            stage = job.stage(checkpoint.steps)
            brain = load_tree(folder.checkpoint(checkpoint.update), job.brain_shapes)
            agent, evaluation = stage.setup.agent, stage.setup.evaluation
            if checkpoint.episodes:
                evaluation = evaluation.model_copy(update={"episodes": checkpoint.episodes})
            episodes = record(stage.environments(), agent, brain, evaluation, job.evaluation_key)
            episodes.attrs["shaping"] = shaping
            save_dataset(folder.recording(checkpoint.update), episodes)
