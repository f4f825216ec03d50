"""How far apart the population's states lie on the two routes."""

from itertools import combinations

import numpy as np
import xarray as xr

from tolman import analysis
from tolman.data import Recording
from tolman.lab import TrainedAgent, select_probe

from .._episodes import (
    LATE,
    SENSITIVE,
    analysed,
    as_dataset,
    open_and_closed,
    route_sets,
    sensitivity,
    time_limit,
)

FULL = 25_000_000
"""The main scores match this many pairs without thinning, which would raise them slightly."""
_RANDOM_SPLITS = 3


def route_separation(agent: TrainedAgent) -> xr.Dataset:
    """Separating the routes."""
    limit, checkpoints, rows = time_limit(agent), analysed(agent), []
    rng = np.random.default_rng(agent.seed)
    for row, checkpoint in checkpoints.items():
        episodes = open_and_closed(agent.recording(row))
        opened = select_probe(episodes, "open")
        main, *others = combinations((sets := route_sets(episodes, limit)), 2)
        approaches = list(route_sets(opened, limit).values())[:2]
        scores = {
            "checkpoint": checkpoint,
            "separation": analysis.separation(
                episodes, sets[main[0]], sets[main[1]], max_pairs=FULL
            ),
            "separation_open": analysis.separation(opened, *approaches, max_pairs=FULL),
            **{f"{a} and {b}": analysis.separation(episodes, sets[a], sets[b]) for a, b in others},
        }
        if row in list(checkpoints)[-LATE:]:
            scores |= _by_group(opened, approaches, sensitivity(episodes) > SENSITIVE, rng)
        rows.append(scores)
    return as_dataset(rows)


def _by_group(
    opened: Recording, approaches: list[np.ndarray], sensitive: np.ndarray, rng: np.random.Generator
) -> dict[str, float]:
    """Within the sensitive units, within the others, and within random groups of those sizes."""
    if sensitive.all() or not sensitive.any():
        return {}

    def within(*groups: np.ndarray) -> float:
        scores = [analysis.separation(opened.isel(unit=units), *approaches) for units in groups]
        return float(np.mean(scores))

    splits = np.array([rng.permutation(sensitive) for _ in range(_RANDOM_SPLITS)])
    return {
        "separation_sensitive": within(sensitive),
        "separation_like_sensitive": within(*splits),
        "separation_other": within(~sensitive),
        "separation_like_other": within(*~splits),
    }
