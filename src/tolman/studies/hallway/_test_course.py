"""An agent's run of the test course."""

import itertools
import math
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import jax.random as jr
import numpy as np
import xarray as xr
from jaxtyping import PRNGKeyArray

from tolman.core import Agent, Brain, Cohort, Environment, Situation, Step, greedy, rollout
from tolman.lab import TrainedAgent

from ._occlusion import box_in_view, forward_change, occlusion_map
from ._scores import BOX, FORWARD, WALL, best_checkpoint, validation

NEAR = (1.0, 2.0)
"""The distances at which a box ahead is hidden, in metres."""
CLEAR = 3.0
"""With no box so near, the same disc is hidden as a control."""
_PIECE = 64
_LOOP = 5
_CONTROL = (1.45, 0.9)  # The distance and height of the box that is not there.


def run_test(agent: TrainedAgent) -> xr.Dataset:
    """Walking the test course."""
    checkpoint = best_checkpoint(validation(agent)["reward"].values)
    walk, _ = _walk(agent, checkpoint)
    reward, distance, change = walk["reward"], walk["box_distance"], walk["change"]
    hidden, control = change[_is_near(distance)], change[distance > CLEAR]
    scores = {
        "collisions": (reward == BOX).sum(),
        "reward": reward.sum(),
        "wall_hits": (reward == WALL).sum(),
        "loops": ((walk["side_steps"] == _LOOP) & (walk["move"] != FORWARD)).sum(),
        "test_steps": len(reward),
        "checkpoint": checkpoint,
        "raised_by_hiding_box": _share_raised(hidden),
        "raised_by_hiding_floor": _share_raised(control),
    }
    return xr.Dataset({name: float(value) for name, value in scores.items()})


def views(agent: TrainedAgent) -> xr.Dataset:
    """Mapping what the agent looks at."""
    checkpoint = best_checkpoint(validation(agent)["reward"].values)
    walk, situations = _walk(agent, checkpoint, pieces=2)
    distance, height = walk["box_distance"], walk["box_height"]
    cases = {
        "A small box ahead": _is_near(distance) & (height < 1),
        "A large box ahead": _is_near(distance) & (height > 1),
        "The way is clear": (distance > CLEAR) & (walk["x"] > 2 * CLEAR),
    }
    steps = {name: own.argmax() for name, own in cases.items() if own.any()}
    chosen = jax.tree.map(lambda own: own[[*steps.values()]], situations)
    shown = _look(*_parts(agent, checkpoint), agent.brain(checkpoint), chosen)
    pictures = {
        name.removesuffix("_image"): (("case", f"{name}_row", f"{name}_column"), np.asarray(own))
        for name, own in shown.items()
    }
    return xr.Dataset(pictures, {"case": list(steps)})


def can_be_occluded(environment: Environment) -> bool:
    """Whether all that reaches the agent is one stack of frames that cover a grey camera's view."""
    first, *between, last = environment.senses[0], *environment.senses[1:-1], environment.senses[-1]
    is_chain = all(b.source == a.label for a, b in itertools.pairwise(environment.senses))
    is_grid = all(sense.kind in ("edges", "phosphenes") for sense in between)
    is_grey = first.kind == "camera" and not dict(first)["colour"]
    return is_chain and is_grid and is_grey and last.kind == "frame-stack"


def _is_near(distance: np.ndarray) -> np.ndarray:
    return (distance >= NEAR[0]) & (distance <= NEAR[1])


def _share_raised(changes: np.ndarray) -> float:
    return float((changes > 0).mean()) if len(changes) and np.isfinite(changes).any() else math.nan


def _parts(agent: TrainedAgent, checkpoint: int) -> tuple[Environment, Agent]:
    setup = agent.stage(checkpoint).setup
    return Environment(setup.world.model_copy(update={"course": "test"}), setup.senses), setup.agent


def _walk(agent: TrainedAgent, checkpoint: int, pieces: int | None = None) -> tuple[Any, Any]:
    """What happened at each step. With only so many `pieces`, also the situations."""
    parts, key, kept = _parts(agent, checkpoint), agent.job.evaluation_key, []
    cohort = _start(*parts, agent.brain(checkpoint), key)
    for number in itertools.islice(itertools.count(), pieces):
        cohort, (walk, situations) = _advance(*parts, cohort, jr.fold_in(key, number))
        kept.append(jax.device_get((walk, situations if pieces else None)))
        if walk["finished"].any():
            break
    whole = jax.tree.map(lambda *parts: np.concatenate(parts)[:, 0], *kept)
    last = np.append(whole[0]["finished"], True).argmax()
    return jax.tree.map(lambda steps: steps[: last + 1], whole)


@jax.jit
def _look(environment: Environment, agent: Agent, brain: Brain, situation: Situation) -> Any:
    variables = environment.variables(situation, senses=True)
    seen = brain.normalise(environment.observe(situation))
    changes = jax.lax.map(partial(occlusion_map, agent, brain.weights), seen)
    return {n: own for n, own in variables.items() if n.endswith("_image")} | {"change": changes}


@jax.jit
def _start(environment: Environment, agent: Agent, brain: Brain, key: PRNGKeyArray) -> Cohort:
    return Cohort.start(environment, agent, brain, 1, key)


@jax.jit
def _advance(environment: Environment, agent: Agent, cohort: Cohort, key: PRNGKeyArray) -> Any:
    def keep(step: Step) -> tuple[dict[str, jax.Array], Situation]:
        truth, change = environment.variables(step.situation), jnp.full(1, jnp.nan)
        if can_be_occluded(environment) and cohort.memories is None:
            own = truth["box_distance"], truth["box_height"]
            box = (jnp.where(own[0] > CLEAR, *pair) for pair in zip(_CONTROL, own, strict=True))
            down = box_in_view(*box, dict(environment.senses[0])["field_of_view"])
            hide = partial(forward_change, agent, step.brain.weights, None, across=0.5)
            change = jax.vmap(hide)(step.observation, down)
        outcome = {"reward": step.transition.reward, "finished": step.transition.finished}
        return dict(truth) | step.action | outcome | {"change": change}, step.situation

    return rollout(environment, agent, cohort, _PIECE, key, keep=keep, choose=greedy)
