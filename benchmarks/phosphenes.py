"""The speed of the visual senses on one core, in process time, with Canny beside OpenCV's.

    python benchmarks/phosphenes.py

It needs the `test` extra. dynaphos 0.1.3 draws 1,000 phosphenes at 256 × 256 0.54 times a second.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import jax
import jax.numpy as jnp
import jax.random as jr
import numpy as np
import skimage.data

from tolman.core import Environment
from tolman.senses import Camera, CorticalPhosphenes, Edges, Phosphenes
from tolman.worlds import Hallway

DYNAPHOS = 0.54
BATCH = 32


def seconds(work: Callable[[], Any]) -> float:
    """The median process time of one call, over five bouts of a tenth of a second."""
    jax.block_until_ready(work())
    bouts = []
    for _ in range(5):
        began, calls = time.process_time(), 0
        while (spent := time.process_time() - began) < 0.1:
            jax.block_until_ready(work())
            calls += 1
        bouts.append(spent / calls)
    return float(np.median(bouts))


@jax.jit
def each(sense: Any, pictures: jax.Array) -> jax.Array:
    return jax.vmap(lambda picture: sense.observe(None, picture, None))(pictures)


@jax.jit
def frame(sense: CorticalPhosphenes, picture: jax.Array, tissue: Any) -> Any:
    tissue = sense.step(None, picture, tissue, {}, jr.key(0))
    return tissue, sense.observe(None, picture, tissue)


def cortical() -> None:
    """A call a frame, from the picture to the percept, with every phosphene lit."""
    for electrodes, size in [(1000, 256), (10_000, 256), (1000, 1024)]:
        sense = CorticalPhosphenes(
            electrodes=electrodes, size=size, threshold=0, threshold_spread=0, seed=0
        )
        white = jnp.ones((size, size))
        tissue = jax.jit(sense.reset)(None, white, jr.key(0))
        rate = 1 / seconds(partial(frame, sense, white, tissue))
        beside = f", {rate / DYNAPHOS:,.0f} times dynaphos" * (electrodes * size == 256_000)
        print(
            f"{electrodes:,} cortical phosphenes at {size} × {size}: {rate:,.0f} frames/s{beside}"
        )


def frames() -> dict[str, np.ndarray]:
    look = jax.jit(lambda hall: hall.observe(hall.reset(jr.key(0), BATCH))["camera"])
    names = ("camera", "coins", "brick", "grass")
    photographs = [
        cv2.resize(getattr(skimage.data, name)(), (128, 128), interpolation=cv2.INTER_AREA)
        for name in names
    ]
    return {
        "plain hallway": np.array(look(Environment(Hallway(), (Camera(),)))),
        "complex hallway": np.array(look(Environment(Hallway(complex=True), (Camera(),)))),
        "photographs": np.array(photographs * (BATCH // len(names))),
    }


def opencv(batch: np.ndarray) -> list[np.ndarray]:
    return [cv2.Canny(picture, 35, 70) for picture in batch]


def edges_and_grids() -> None:
    """Frames of 128 × 128, in batches as in training."""
    cv2.setNumThreads(1)
    for name, batch in frames().items():
        masks = each(Edges(), batch)
        differing = (np.array(masks) != (np.array(opencv(batch)) > 0)).sum()
        ours = seconds(partial(each, Edges(), jnp.asarray(batch))) / BATCH
        theirs = seconds(partial(opencv, batch)) / BATCH
        print(
            f"Edges, {name}: {1e6 * ours:.0f} µs, OpenCV {1e6 * theirs:.0f} µs; "
            f"{differing} pixels differ"
        )
    for resolution in (10, 26, 50):
        senses = [
            Phosphenes(resolution=resolution, output=o, seed=0) for o in ("states", "picture")
        ]
        states, drawn = (1e6 * seconds(partial(each, sense, masks)) / BATCH for sense in senses)
        print(
            f"A grid of {resolution} × {resolution}: states {states:.0f} µs, drawn {drawn:.0f} µs"
        )


if __name__ == "__main__":
    cortical()
    edges_and_grids()
