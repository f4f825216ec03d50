import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from tolman.data import Layout, recording


class Forager:
    """A rat that wanders a square box at 25 samples a second, and cells to go with it."""

    def __init__(self, seconds=600, side=100, seed=0):
        self.rng = np.random.default_rng(seed)
        self.side, self.step = side, 0.04
        self.time = np.arange(round(seconds / self.step)) * self.step
        velocity = gaussian_filter1d(self.rng.normal(size=(2, len(self.time))), 15)
        travelled = np.cumsum(velocity / velocity.std() * side / 6 * self.step, axis=1)
        self.x, self.y = abs(travelled % (2 * side) - side)
        self.speed = np.hypot(*np.gradient([self.x, self.y], self.step, axis=1))
        self.heading = np.cumsum(self.rng.normal(0, 0.3, len(self.time))) % (2 * np.pi)

    def bump(self, x, y, width=0.1):
        """A field whose centre and width are shares of the box's side."""
        distance = np.hypot(self.x / self.side - x, self.y / self.side - y)
        return np.exp(-0.5 * (distance / width) ** 2)

    @staticmethod
    def grid(x, y, spacing, orientation):
        """Three waves, whose crests meet on a lattice with one axis at `orientation` degrees."""
        angles = np.radians(orientation + np.array([30, 90, 150]))
        number = 4 * np.pi / (np.sqrt(3) * spacing)
        return sum(np.cos(number * (x * np.cos(a) + y * np.sin(a))) for a in angles).clip(0)

    def fire(self, rate):
        counts = self.rng.poisson(rate * self.step, len(self.time))
        return np.repeat(self.time, counts) + self.rng.uniform(0, self.step, counts.sum())

    def recording(self, activity=None, **rates):
        return recording(
            activity,
            spikes={name: self.fire(rate) for name, rate in rates.items()} or None,
            time=self.time,
            x=self.x,
            y=self.y,
            heading=self.heading,
            layout=Layout(bounds=(0, self.side, 0, self.side)),
            length_unit="cm",
        )


@pytest.fixture(scope="session")
def forager():
    return Forager
