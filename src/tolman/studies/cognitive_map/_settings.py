"""The conditions and the sizes of the cognitive-map study.

The conditions differ in traced settings alone, so all share one compile and, on a GPU, one batch.
"""

from tolman.lab import Table

FULL, GOALS, FIXED = "layouts-full", "goals-full", "fixed"

ABLATIONS = {
    "visual": "the visual branch",
    "spatial": "the spatial branch",
    "attractor": "the visual attractor",
    "place_cells": "place cells, in place of bare grid cells",
    "deformable": "deformable, in place of plain, convolution",
    "vae": "the VAE",
    "feedback": "the feedback of the last map",
}
"""The agent's switches that are tested on held-out layouts."""


def without(switch: str) -> str:
    """The condition in which a switch is off."""
    return f"layouts-no-{switch.replace('_', '-')}"


def _condition(task: str, *off: str, **more: Table) -> Table:
    return {"world": {"task": task}, "agent": dict.fromkeys(off, False), **more}


def _held_out(**label: bool) -> Table:
    return {"world": {"split": "held-out"}, "senses": {"goal-label": label}}


_END_TO_END = ("spatial", "attractor", "deformable", "vae", "feedback", "goal_code")
_GOAL_PROBES = {
    "held-out": _held_out(),
    "training": {},
    "swapped": _held_out(swap=True),
    "blank": _held_out(blank=True),
}

SETTINGS: Table = {
    "study": "cognitive-map",
    "size": "quick",
    "world": {"kind": "obstacle-maze", "turn_cost": 0.05, "scatter": 0.5},
    "senses": [
        {"kind": "occupancy"},
        {"kind": "self-motion"},
        {"kind": "head-direction-ring"},
        {"kind": "grid-modules"},
        {"kind": "goal-label"},
        {"kind": "coordinates", "gain": 0.0},
    ],
    "agent": {"kind": "cognitive-map", "map_weight": 3.0},
    "learner": {
        "kind": "sac",
        "worlds": 64,
        "replay": 30_000,
        "learning_rate": 3e-3,
        "discount": 0.8,
        "temperature": 0.02,
        "reward_scale": 10.0,
        "target_rate": 0.02,
    },
    "checkpoints": {"count": 1, "every": 1000},
    "evaluation": {"layers": ["latent", "goal"], "interim": 0},
    "conditions": {
        FIXED: _condition("fixed"),
        GOALS: _condition("goals", evaluation={"probes": _GOAL_PROBES}),
        "goals-stop-latents": _condition("goals", "critic_shapes_latents"),
        "goals-stop-code": _condition("goals", "critic_shapes_goal"),
        FULL: _condition("layouts"),
        "layouts-end-to-end": _condition("layouts", *_END_TO_END),
        "layouts-oracle": _condition("layouts", *_END_TO_END, senses={"coordinates": {"gain": 1}}),
        **{without(switch): _condition("layouts", switch) for switch in ABLATIONS},
    },
}


def _steps(steps: int, **learner: int) -> Table:
    return {"steps": steps, "learner": {"learning_rate_steps": steps, **learner}}


_VARIETY = {"goals": [64, 8, 8], "layouts": [800, 50, 50]}
"""With 16 goals and 200 layouts to train on, agents learn them by heart."""

SIZES: dict[str, Table] = {
    "smoke": {
        "seeds": 1,
        "only": [FIXED, GOALS, FULL],
        "world": {"goals": [16, 8, 8], "layouts": [4, 4, 4]},
        "conditions": {FIXED: _steps(2048)},
        **_steps(2048, horizon=8, learning_starts=512),
    },
    "quick": {
        "seeds": 3,
        "only": [FIXED, FULL],
        "world": _VARIETY,
        "conditions": {FIXED: _steps(32_768)},
        **_steps(450_560, horizon=64, learning_starts=2000),
    },
    "paper": {
        "seeds": 5,
        "only": [],
        "world": _VARIETY,
        "conditions": {FIXED: _steps(131_072)},
        **_steps(786_432, horizon=512, learning_starts=2000),
    },
}
