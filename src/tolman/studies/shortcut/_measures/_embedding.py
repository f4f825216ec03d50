"""The population's states in a plane, at the paper's last checkpoint."""

import numpy as np
import xarray as xr

from tolman import analysis
from tolman.lab import TrainedAgent

from .._episodes import analysed, in_corridor, open_and_closed, route_sets, time_limit


def embedding(agent: TrainedAgent) -> xr.Dataset:
    """Embedding the population by UMAP.

    `route_set` is an index into `ROUTE_SETS`, or -1 in an episode that never finds the corridor.
    """
    episodes = open_and_closed(agent.recording(max(analysed(agent))))
    points = analysis.umap_embedding(episodes)
    clusters = analysis.kmeans_labels(points)
    sets = list(route_sets(episodes, time_limit(agent)).values())
    samples = {
        "umap_1": points[:, 0],
        "umap_2": points[:, 1],
        "x": episodes["x"].values,
        "y": episodes["y"].values,
        "cluster": clusters,
        "route_set": np.select(sets, list(range(len(sets))), -1),
    }
    purity = analysis.cluster_purity(clusters, in_corridor(episodes))
    columns = {name: ("sample", values) for name, values in samples.items()}
    return xr.Dataset(columns).assign(purity=purity)
