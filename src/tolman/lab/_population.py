"""Raising a whole population on workers, and on GPUs where there are any."""

import os
from collections import deque
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import ExitStack

import jax
from rich.console import Console

from ._job import Job
from ._progress import Display
from ._rehearsal import alike
from ._training import train, train_together
from ._upbringing import record_checkpoints
from ._workers import local_workers


def gpu_count() -> int:
    """The GPUs that JAX can use. `JAX_PLATFORMS=cpu` hides them."""
    # Left to itself, JAX would take most of each card for this process, which does no training.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    return sum(device.platform == "gpu" for device in jax.devices())


def raise_population(
    jobs: Sequence[Job], pool: Executor, workers: int, gpus: int, console: Console
) -> dict[str, str]:
    """Train and record whoever is not complete, and return the cause for each agent that failed.

    Without GPUs, a worker trains an agent and records it. With them, the cards train and the
    workers record each agent as it finishes.
    """
    ledgers = {job.subject.name: job.folder.ledger() for job in jobs}
    owed = [job for job in jobs if not job.folder.is_complete(ledgers[job.subject.name])]
    if len(owed) < len(jobs):
        console.print(f"{len(jobs) - len(owed)} of {len(jobs)} agents are trained already.")
    ledgers = {job.subject.name: ledgers[job.subject.name] for job in owed}
    for job in owed:
        ledger = ledgers[job.subject.name]
        ledger.plan(job.setup)
        if ledger.update:
            console.print(f"{job.subject.name}: continuing from update {ledger.update}")

    with ExitStack() as stack:
        population = _Population(stack.enter_context(Display(console, ledgers, workers)))
        population.queue.extend(() if gpus else owed)
        for device in range(gpus):
            card = stack.enter_context(local_workers(1, gpu=True))
            for group in alike(owed[device::gpus]):
                population.on_cards[card.submit(train_together, group, device)] = group
        return population.see_through(pool, workers)


def _complete(job: Job) -> None:
    train(job)
    record_checkpoints(job)


class _Population:
    """Who waits for a worker, who has one, and who is on a GPU."""

    def __init__(self, display: Display) -> None:
        self.queue: deque[Job] = deque()
        self.on_cards: dict[Future[dict[str, str]], list[Job]] = {}
        self._on_workers: dict[Future[None], Job] = {}
        self._failures: dict[str, str] = {}
        self._display = display

    def see_through(self, pool: Executor, workers: int) -> dict[str, str]:
        while self.queue or self._on_workers or self.on_cards:
            while self.queue and len(self._on_workers) < workers:
                job = self.queue.popleft()
                self._on_workers[pool.submit(_complete, job)] = job
            busy: list[Future] = [*self._on_workers, *self.on_cards]
            done = wait(busy, timeout=0.5, return_when=FIRST_COMPLETED).done
            for future in done & self._on_workers.keys():
                self._finish(self._on_workers.pop(future), _cause(future))
            for future in list(self.on_cards):
                self._collect(future, future in done)
            active = [*self._on_workers.values(), *(j for g in self.on_cards.values() for j in g)]
            self._display.show({job.subject.name: job.folder.ledger() for job in active})
        return self._failures

    def _collect(self, future: Future[dict[str, str]], is_done: bool) -> None:
        """Pass the agents that a card has trained on to the workers."""
        untrained = []
        for job in self.on_cards.pop(future):
            if job.folder.ledger().finished:
                self.queue.append(job)
            elif is_done:
                self._finish(job, _cause(future) or future.result()[job.subject.name])
            else:
                untrained.append(job)
        if untrained:
            self.on_cards[future] = untrained

    def _finish(self, job: Job, cause: str) -> None:
        if cause:
            self._failures[job.subject.name] = cause
        self._display.finish(job.subject.name, job.folder.ledger(), cause)


def _cause(future: Future) -> str:
    """Why a finished task failed, if it did."""
    error = future.exception()
    if isinstance(error, BrokenExecutor):
        raise error
    return "" if error is None else f"{error} ({type(error).__name__})"
