"""The cell analyses beside their peers, and at full size. For Linux.

    python benchmarks cells
    python benchmarks/cells.py [peers] [shuffles] [scaling]

`peers` runs on one core, and is the only job that needs the peers, which the first command
installs. The others run on two.
Each measurement has a fresh process, whose peak memory includes the recording itself.
"""

import argparse
import os
import resource
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter1d

from tolman.analysis.cells import CellSettings, analyse_cells, grid_scores
from tolman.data import Layout, Recording, recording

STEP, SIDE, RATE = 0.02, 100, 5
"""Tracking at 50 Hz in a box of 100 cm, which makes maps of 40 × 40, and units at 5 Hz."""
KINDS = ("spikes", "signed activity")


def session(kind: str, units: int, minutes: float) -> Recording:
    """A foraging rat with 16 kinds of grid cell."""
    rng = np.random.default_rng(0)
    clock = np.arange(round(minutes * 60 / STEP)) * STEP
    velocity = gaussian_filter1d(rng.normal(size=(2, len(clock))), 30)
    x, y = abs(np.cumsum(velocity / velocity.std() * 15 * STEP, axis=1) % (2 * SIDE) - SIDE)
    tuning = np.zeros((16, len(clock)))
    for rate in tuning:
        number, turn, dx, dy = rng.uniform((0.12, 0, 0, 0), (0.22, 1, SIDE, SIDE))
        for angle in turn + np.arange(3) * np.pi / 3:
            rate += np.cos(number * ((x - dx) * np.cos(angle) + (y - dy) * np.sin(angle)))
    behaviour: dict[str, Any] = {"time": clock, "x": x, "y": y, "length_unit": "cm"}
    behaviour |= {"heading": np.arctan2(*velocity[::-1]), "layout": Layout(bounds=(0, SIDE) * 2)}
    if kind == "spikes":
        expected = np.cumsum(tuning.clip(0) + 0.05, axis=1)
        trains = {}
        for unit in range(units):
            quantiles = np.sort(rng.random(round(RATE * 60 * minutes))) * expected[unit % 16, -1]
            trains[str(unit)] = np.interp(quantiles, expected[unit % 16], clock)
        return recording(spikes=trains, **behaviour)
    activity = rng.random((len(clock), units), np.float32)
    for index, rate in enumerate(tuning):
        activity[:, index::16] += rate[:, None].astype(np.float32) - 0.5
    return recording(activity, **behaviour)


def timed(job: Callable[[], Any], items: int) -> tuple[float, Any]:
    """Seconds an item at the best of three runs, and the job's result."""
    seconds = []
    for _ in range(3):
        start = time.process_time()
        result = job()
        seconds.append(time.process_time() - start)
    return min(seconds) / items, result


def report(job: str, peer: str, ours: tuple[float, Any], theirs: tuple[float, Any]) -> None:
    difference = np.median(abs(ours[1][: len(theirs[1])] - theirs[1]))
    print(
        f"{job:<28} tolman {ours[0] * 1e3:6.3f} ms   {peer:<12} {theirs[0] * 1e3:7.3f} ms  "
        f"{theirs[0] / ours[0]:5.0f} times   median difference {difference:.4f}"
    )


def beside_peers() -> None:
    import opexebo.analysis as opexebo
    import pynapple as nap
    import spatial_maps

    warnings.simplefilter("ignore")
    source = session("spikes", units=32, minutes=10)
    maps = np.nan_to_num(analyse_cells(source, CellSettings(shuffles=0))["rate_map"].values)
    batch = np.tile(maps, (32, 1, 1))
    report(
        "Grid score, fixed annulus",
        "spatial-maps",
        timed(lambda: grid_scores(batch, "annulus"), len(batch)),
        timed(lambda: [spatial_maps.gridness(rates) for rates in maps], len(maps)),
    )
    report(
        "Grid score, expanding ring",
        "opexebo",
        timed(lambda: grid_scores(batch, "expanding"), len(batch)),
        timed(lambda: [opexebo.grid_score(opexebo.autocorrelation(m))[0] for m in maps[:12]], 12),
    )

    path = nap.TsdFrame(source["time"].values, np.stack([source["x"], source["y"]], axis=1))
    trains = source["spike_time"].values.reshape(32, -1)
    group = nap.TsGroup(dict(enumerate(map(nap.Ts, trains))), time_support=path.time_support)

    def their_information() -> np.ndarray:
        shifted = [nap.shift_timestamps(group, 20, 580, mode="wrap") for _ in range(9)]
        curves = [
            nap.compute_tuning_curves(g, path, 40, [(0, SIDE)] * 2) for g in [group, *shifted]
        ]
        return np.array([nap.compute_mutual_information(c)["bits/spike"] for c in curves])[0]

    # pynapple does not smooth. Our time includes every other score of the unshuffled units.
    settings = CellSettings(sigma=0, tests=("information",))
    report(
        "Information, a shuffle",
        "pynapple",
        timed(
            lambda: analyse_cells(source, settings, workers=1)["information_bits_per_spike"].values,
            32 * (1 + settings.shuffles),
        ),
        timed(their_information, 32 * 10),
    )


def whole_job(kind: str, units: int, minutes: float, shuffles: int) -> None:
    source = session(kind, units, minutes)
    start, cpu_start = time.perf_counter(), time.process_time()
    analyse_cells(source, CellSettings(shuffles=shuffles), workers=len(os.sched_getaffinity(0)))
    wall, cpu = time.perf_counter() - start, time.process_time() - cpu_start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(
        f"{kind:<16}{units:>5} units {minutes:>4g} min {shuffles:>5} shuffles {wall:7.1f} s "
        f"({cpu:5.1f} s of CPU)   peak {peak / 1e9:.2f} GB, recording {source.nbytes / 1e9:.2f} GB"
    )


def in_fresh_process(cores: int, job: Callable[..., None], *arguments: object) -> None:
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:cores])
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        pool.submit(job, *arguments).result()
    os.sched_setaffinity(0, allowed)


def main() -> None:
    jobs = ["peers", "shuffles", "scaling"]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("jobs", nargs="*", default=jobs, help=f"any of {', '.join(jobs)}")
    parser.add_argument("--kind", choices=KINDS, help="only this kind of unit")
    parser.add_argument("--shuffles", type=int, help="in place of 1,000, and of 5 for scaling")
    chosen = parser.parse_args()
    if unknown := set(chosen.jobs) - set(jobs):
        parser.error(f"there is no job {unknown.pop()}")
    if "peers" in chosen.jobs:
        in_fresh_process(1, beside_peers)
    sizes = [(256, 10, 1000)] if "shuffles" in chosen.jobs else []
    if "scaling" in chosen.jobs:
        sizes += [(250, 120, 5), (1000, 30, 5), (1000, 120, 5)]
    for kind in [chosen.kind] if chosen.kind else KINDS:
        for units, minutes, shuffles in sizes:
            shuffles = shuffles if chosen.shuffles is None else chosen.shuffles
            in_fresh_process(2, whole_job, kind, units, minutes, shuffles)


if __name__ == "__main__":
    main()
