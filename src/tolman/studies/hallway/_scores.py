"""Validation at each checkpoint, and the choice of the one to test."""

import numpy as np
import pandas as pd
import xarray as xr

from tolman.lab import TrainedAgent

FORWARD = 0
BOX, WALL = -20.0, -15.0
"""The rewards by which collisions are known."""


def validation(agent: TrainedAgent) -> xr.Dataset:
    """Scoring the validation episodes."""
    rows = []
    for checkpoint, steps in agent.checkpoints["steps"].items():
        episodes = agent.recording(checkpoint)
        rewards, count = episodes["reward"].values, len(np.unique(episodes["episode"]))
        rows.append((steps, rewards.sum() / count, (rewards == BOX).sum() / count))
    table = pd.DataFrame(rows, columns=["steps", "reward", "collisions"])
    return table.rename_axis("checkpoint").to_xarray()


def best_checkpoint(rewards: np.ndarray) -> int:
    """The last of those whose reward, as a mean with its two neighbours', is the highest."""
    smoothed = pd.Series(rewards).rolling(3, min_periods=1, center=True).mean().round(6)
    return int(smoothed[::-1].idxmax())
