"""Raising a whole population on workers."""

import itertools
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from functools import partial
from pathlib import Path

import jax
from rich.console import Console

from tolman.data import InputError

from ._evaluation import advance, start
from ._experiment import Experiment
from ._job import Job
from ._progress import Display
from ._training import train, update


class TrainingError(RuntimeError):
    """Some agents could not be raised. The others were."""


def jobs_of(experiment: Experiment, folder: Path, place: str, trust: bool = True) -> list[Job]:
    """A job for each agent. `place` says where the settings came from, for messages."""
    subjects = experiment.subjects()
    names = dict.fromkeys(subject.condition for subject in subjects)
    setups = {name: experiment.setup(name, place, trust) for name in names}
    probes = {name: setup.probes(place, trust) for name, setup in setups.items()}
    return [
        Job(subject, setups[subject.condition], probes[subject.condition], experiment.seed, folder)
        for subject in subjects
    ]


def rehearse(jobs: Sequence[Job], place: str) -> None:
    """Trace training and evaluation without computing, so that misfits show before any work."""
    for job in {job.subject.condition: job for job in jobs}.values():
        setup, evaluation = job.setup, job.setup.evaluation
        try:
            update.eval_shape(setup.learner, setup.environment(), setup.agent, job.state_shapes)
            key = jax.eval_shape(lambda: job.evaluation_key)  # noqa: B023
            piece = partial(advance.eval_shape, steps=1, is_greedy=True, senses=False)
            for probe in job.probes.values():
                parts = (probe.environment(), setup.agent)
                cohort = start.eval_shape(*parts, job.brain_shapes, key, evaluation.episodes)
                piece(*parts, cohort, key, 0, {}, None, layers=evaluation.layers)
        except InputError as error:
            raise InputError(f"{place}: {error}") from None


def raise_population(
    jobs: Sequence[Job], pool: Executor, workers: int, console: Console
) -> dict[str, str]:
    """Train whoever is not finished, and return the cause for each agent that failed."""
    ledgers = {job.subject.name: job.folder.ledger() for job in jobs}
    waiting = [job for job in jobs if not ledgers[job.subject.name].finished]
    if len(waiting) < len(jobs):
        console.print(f"{len(jobs) - len(waiting)} of {len(jobs)} agents are trained already.")
    for job in waiting:
        ledger = ledgers[job.subject.name]
        ledger.plan(job.setup)
        if ledger.update:
            console.print(f"{job.subject.name}: continuing from update {ledger.update}")

    failures: dict[str, str] = {}
    running: dict[Future[None], Job] = {}
    queue = iter(waiting)
    with Display(console, {j.subject.name: ledgers[j.subject.name] for j in waiting}, workers) as d:
        while True:
            for job in itertools.islice(queue, workers - len(running)):
                running[pool.submit(train, job)] = job
            if not running:
                return failures
            for future in wait(running, timeout=0.5, return_when=FIRST_COMPLETED).done:
                job, error = running.pop(future), future.exception()
                if isinstance(error, BrokenExecutor):
                    raise TrainingError(
                        "A worker was killed, perhaps for lack of memory. Give the same command to "
                        "go on, with fewer `--workers` if it happens again."
                    ) from error
                if error is not None:
                    failures[job.subject.name] = f"{error} ({type(error).__name__})"
                d.finish(job.subject.name, job.folder.ledger(), failures.get(job.subject.name, ""))
            d.show({job.subject.name: job.folder.ledger() for job in running.values()})
