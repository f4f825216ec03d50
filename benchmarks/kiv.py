"""The KIII's speed beside NumPy's, and its accuracy on noisy digits beside a small MLP's.

    python benchmarks/kiv.py speed
    python benchmarks/kiv.py digits

Run it on one thread, with OMP_NUM_THREADS=1, OPENBLAS_NUM_THREADS=1 and NPROC=1. Times are process
times, and the best of several runs.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.random as jr
import numpy as np
import pandas as pd
from scipy.linalg import expm
from scipy.signal import butter, sosfilt
from sklearn.datasets import load_digits
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import StratifiedKFold
from sklearn.neural_network import MLPClassifier

from tolman.nets import K_STEP, KIII, KIIIClassifier, KIIIState, Theta

NODES = ("E1", "E2", "I1", "I2")
CYCLES = 25
NOISES = (0, 0.1, 0.2, 0.3, 0.5, 0.8)
"""Standard deviations, as shares of a pixel's range."""


class NumpyKIII:
    """The same model in as few NumPy calls as we could find.

    It works in float32 and in place. One product gives all wiring within a channel, links and
    lateral means included, another steps all nodes, and the filter runs once a cycle.
    """

    def __init__(self, kiii: KIII, state: KIIIState) -> None:
        nodes, channels = state.x.shape
        self.kiii, self.lateral, self.step = kiii, np.array(kiii.lateral), 0
        self.state = np.stack([state.x, state.slope, np.zeros_like(state.x)])
        self.band = np.array(state.band).reshape(2, 2, channels)
        self.sections = butter(2, (20, 60), "bandpass", fs=1000 / K_STEP, output="sos")
        a, b = 0.22, 0.72
        exact = expm(K_STEP * np.array([[0, 1, 0], [-a * b, -a - b, a * b], [0, 0, 0]]))
        self.propagator = exact.astype(np.float32)

        self.wiring = np.zeros((nodes, nodes + len(kiii.links)), np.float32)
        self.spread = np.zeros((nodes, 1), np.float32)
        for number, layer in enumerate(kiii.layers):
            own = slice(4 * number, 4 * number + 4)
            self.wiring[own, own] = layer.within_channels(np.eye(4))
            excitation = layer.lateral_excitation * (number != kiii.memory)
            self.spread[own, 0] = np.divide(
                [excitation, 0, layer.lateral_inhibition, 0], channels - 1
            )
        self.wiring[:, :nodes] -= np.diagflat(self.spread)

        lengths = np.array([link.steps for link in kiii.links])
        self.past = np.zeros((lengths.max() + 1, nodes, channels), np.float32)
        self.sources = np.array([self._row(link.source) for link in kiii.links])
        for number, line in enumerate(np.split(np.array(state.lines), np.cumsum(lengths)[:-1])):
            self.wiring[self._row(kiii.links[number].target), nodes + number] = kiii.links[
                number
            ].gain
            self.past[-len(line) :, self.sources[number]] = line
        slots = (np.arange(len(self.past))[:, None] - lengths) % len(self.past)
        self.taps = slots * nodes + self.sources

    @staticmethod
    def _row(node: tuple[int, str]) -> int:
        return 4 * node[0] + NODES.index(node[1])

    def cycle(self, stimulus: np.ndarray, theta: Theta) -> np.ndarray:
        """The amplitudes of one theta cycle."""
        state, other, memory = self.state, np.empty_like(self.state), 4 * self.kiii.memory
        nodes, channels = state[0].shape
        signals = np.empty((self.wiring.shape[1], channels), np.float32)
        outputs, delayed, rows = signals[:nodes], signals[nodes:], self.past.reshape(-1, channels)
        trace, drive = np.empty((len(theta.gate), channels), np.float32), 4 * stimulus
        ones = np.ones((channels, 1), np.float32)
        for step, gate in enumerate(theta.gate.tolist()):
            x, _, inputs = state
            np.exp(np.minimum(x, 10, out=outputs), out=outputs)
            np.exp(np.multiply(outputs, -0.2, out=outputs), out=outputs)
            outputs *= np.float32(-5 * np.exp(0.2))
            outputs += 5
            np.maximum(outputs, -1, out=outputs)
            slot, self.step = self.step % len(self.past), self.step + 1
            self.past[slot] = outputs
            rows.take(self.taps[slot], axis=0, out=delayed, mode="clip")
            np.dot(self.wiring, signals, out=inputs)
            inputs += self.spread * outputs.dot(ones)
            inputs[memory] += self.lateral.dot(outputs[memory])
            if gate:
                inputs[0] += drive
            np.dot(self.propagator, state.reshape(3, -1), out=other.reshape(3, -1))
            state, other = other, state
            trace[step] = state[0, memory]
        gamma, self.band = sosfilt(self.sections, trace, axis=0, zi=self.band)
        self.state = state
        return np.sqrt(theta.window @ gamma**2)


def microseconds_a_step(cycles: Callable[[], Any]) -> float:
    """For a function that runs `CYCLES` cycles."""
    times = []
    for _ in range(6):
        began = time.process_time()
        jax.block_until_ready(cycles())
        times.append(time.process_time() - began)
    return 1e6 * min(times) / CYCLES / len(Theta().gate)


def speeds(channels: int) -> dict[str, float]:
    """Both implementations from one state, after a check that they agree."""
    stimulus, theta = (np.arange(channels) % 4 == 0).astype(np.float32), Theta()
    kiii = KIII.naive(channels).reinforced(3 * stimulus)
    state = kiii.start(jr.key(0))
    peer = NumpyKIII(kiii, state)
    difference = np.abs(peer.cycle(stimulus, theta) - kiii.cycle(state, stimulus).amplitude).max()
    assert difference < 0.05, f"The amplitudes differ by {difference}."

    @jax.jit
    def cycles(kiii: KIII, state: KIIIState) -> Any:
        def cycle(state: KIIIState, _: None) -> Any:
            ran = kiii.cycle(state, stimulus)
            return ran.state, ran.amplitude

        return jax.lax.scan(cycle, state, length=CYCLES)

    ours = microseconds_a_step(lambda: cycles(kiii, state))
    theirs = microseconds_a_step(lambda: [peer.cycle(stimulus, theta) for _ in range(CYCLES)])
    return {"tolman, µs a step": ours, "NumPy, µs a step": theirs, "ratio": theirs / ours}


def speed() -> pd.DataFrame:
    """A step is 0.5 ms of model time."""
    return pd.DataFrame({channels: speeds(channels) for channels in (64, 640)}).T


def digits() -> pd.DataFrame:
    """Five-fold accuracy. Training is on clean digits, and Gaussian noise is added at test."""
    pixels, labels = load_digits(return_X_y=True)
    pixels, random = pixels / 16, np.random.default_rng(0)
    noisy = {n: np.clip(pixels + random.normal(0, n, pixels.shape), 0, 1) for n in NOISES}
    models = {
        "KIII": KIIIClassifier(),
        "KIII at a fixed point": KIIIClassifier(gain=0.5),
        "Its read-out on the pixels": RidgeClassifier(),
        "MLP, 64 hidden units": MLPClassifier((64,), max_iter=600, random_state=0),
    }
    rows = []
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(pixels, labels):
        for name, model in models.items():
            model.fit(pixels[train], labels[train])
            scores = {n: model.score(seen[test], labels[test]) for n, seen in noisy.items()}
            rows.append({"model": name} | scores)
    return 100 * pd.DataFrame(rows).groupby("model", sort=False).mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["speed", "digits"])
    print({"speed": speed, "digits": digits}[parser.parse_args().what]().round(2).to_string())
