"""Raising agents: one at a time on a CPU core, or many at once on a GPU."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp

from tolman.core import Agent, Environment, Episodes, Learner, State
from tolman.data import InputError

from ._arrays import on_host
from ._job import Job
from ._upbringing import Upbringing

_MOST_PLACES = 480  # Each holds a lock file open, and systems allow a process about a thousand.
_SECONDS_BETWEEN_SAVES = 10  # A GPU takes less time over ten updates than a disk over their saves.


def _update(
    learner: Learner, environment: Environment, agent: Agent, state: State
) -> tuple[State, Episodes]:
    return learner.update(environment, agent, state)


update = jax.jit(_update)
"""One update. It compiles once for all agents whose constant settings agree."""
update_together = jax.jit(jax.vmap(_update))
"""One update of each of a batch of agents."""


def train(job: Job) -> None:
    """Raise one agent to the end, from wherever it was left."""
    for stage in job.stages:
        with Upbringing(job, stage) as upbringing:
            if upbringing.is_over:
                continue
            *parts, state = upbringing.inputs
            compiled = update.lower(*parts, state).compile()
            while not upbringing.is_over:
                began = time.perf_counter()
                state, episodes = compiled(*parts, state)
                episodes, brain = jax.device_get(episodes), stage.setup.learner.brain(state)
                if upbringing.absorb(brain, episodes, time.perf_counter() - began):
                    upbringing.save(state)


def train_together(jobs: Sequence[Job], device: int, places: int | None = None) -> dict[str, str]:
    """Raise agents whose constant settings agree, under `vmap`, and return why any failed.

    As many train at once as there are `places`, by default as many as the device's memory holds.
    An agent that finishes gives its place to the next.
    """
    failures: dict[str, str] = {}
    with jax.default_device(jax.devices()[device]):
        for number in range(len(jobs[0].stages)):
            waiting = [job for job in jobs if job.subject.name not in failures]
            with ExitStack() as held:
                failures |= _Batch(waiting, number, held).run(places)
    return failures


class _Batch:
    """The places of one stage's agents. The host settles each update while the next one runs."""

    def __init__(self, jobs: Sequence[Job], stage: int, held: ExitStack) -> None:
        self._waiting, self._stage, self._held = deque(jobs), stage, held
        self._failures: dict[str, str] = {}

    def run(self, places: int | None) -> dict[str, str]:
        if (first := self._next()) is None:
            return self._failures
        example = first.inputs
        count, compiled = _compile(example, min(1 + len(self._waiting), places or _MOST_PLACES))
        seated, inputs = [first, *(self._next() for _ in range(count - 1))], _copies(example, count)
        for place, upbringing in enumerate(seated):
            inputs = _seat(inputs, place, upbringing.inputs if upbringing else example)
        unsettled = None
        while any(seated):
            began = time.perf_counter()
            state, episodes = compiled(*inputs)
            inputs, running = (*inputs[:3], state), (list(seated), state, episodes)
            for place in self._settle(first.stage.setup.learner, *unsettled) if unsettled else ():
                running[0][place], seated[place] = None, self._next()
                if newcomer := seated[place]:
                    inputs = _seat(inputs, place, newcomer.inputs)
            jax.block_until_ready(episodes)
            unsettled = (*running, time.perf_counter() - began)
        return self._failures

    def _next(self) -> Upbringing | None:
        while self._waiting:
            job = self._waiting.popleft()
            upbringing = Upbringing(job, job.stages[self._stage], _SECONDS_BETWEEN_SAVES)
            with self._answerable(job):
                if not self._held.enter_context(upbringing).is_over:
                    return upbringing
            upbringing.release()
        return None

    @contextmanager
    def _answerable(self, job: Job) -> Iterator[None]:
        """One agent's trouble is its own: the others go on."""
        try:
            yield
        except (FloatingPointError, InputError, OSError) as error:
            self._failures[job.subject.name] = str(error)

    def _settle(
        self,
        learner: Learner,
        seated: Sequence[Upbringing | None],
        state: State,
        episodes: Episodes,
        seconds: float,
    ) -> list[int]:
        """Hand each agent its share of one update, and return the places that fall free."""
        brains, episodes = jax.device_get((learner.brain(state), episodes))
        states, freed = None, []
        for place, upbringing in enumerate(seated):
            if upbringing is None:
                continue
            own = partial(jax.tree.map, lambda batch, place=place: batch[place])
            with self._answerable(upbringing.job):
                if upbringing.absorb(own(brains), own(episodes), seconds):
                    states = states or on_host(state)
                    upbringing.save(own(states))
            if upbringing.is_over or upbringing.job.subject.name in self._failures:
                upbringing.release()
                freed.append(place)
        return freed


def _compile(example: Any, places: int) -> tuple[int, Any]:
    """The update for at most so many places, and fewer if the device's memory is short."""
    compiled = update_together.lower(*_copies.eval_shape(example, places)).compile()
    use, device = compiled.memory_analysis(), jnp.zeros(()).devices().pop()
    limit = (device.memory_stats() or {}).get("bytes_limit")
    if use is None or limit is None or places == 1:
        return places, compiled
    # Beside the update's own memory, two earlier results are alive: one unsettled, one seated.
    needed = use.temp_size_in_bytes + 3 * use.output_size_in_bytes
    if needed <= 0.9 * limit:
        return places, compiled
    return _compile(example, max(1, int(places * 0.8 * limit / needed)))


@partial(jax.jit, static_argnums=1)
def _copies(tree: Any, count: int) -> Any:
    return jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, (count, *leaf.shape)), tree)


@jax.jit
def _seat(batch: Any, place: int, newcomer: Any) -> Any:
    return jax.tree.map(lambda everyone, own: everyone.at[place].set(own), batch, newcomer)
