"""The paper's 36 agents, our four variants of them, and what the paper reports of each."""

from itertools import product
from typing import NamedTuple

from tolman.core import Resources


class Design(NamedTuple):
    """What an agent sees."""

    resolution: int
    """The side of its view of the whole court."""
    window: int
    """The side of its fovea, or 0 if it has none."""
    frames: int

    @property
    def name(self) -> str:
        """`8-12-2` with a fovea, and `40-4` without."""
        return "-".join(str(number) for number in self if number)

    def resources(self) -> Resources:
        """The closed formulas that reproduce Tables 1 and 2 of the paper."""
        r, w, inputs, code = self.resolution, self.window, 4 * self.frames, 16 * self.frames
        patches = (r**2 + w**2) // 4
        if w:
            features, dense = 16 * ((r // 2 - 1) ** 2 + (w // 2 - 1) ** 2), 512 + 128 + 6 + 10
            weights = 4 * code * features + 512 * (features + 4) + 512 * 128 + 128 * 6
            weights += 10 * (features + 2)
        else:
            features, dense = 32 * (r // 4 - 1) ** 2, 512 + 6
            weights = 16 * code * features + 512 * features + 512 * 6
        return Resources(
            neurons=patches * code + features + dense,
            synapses=patches * code**2 + weights,
            flops=patches * code * (2 * inputs - 1 + 20 * (code + 1)) + 2 * weights,
        )


SINGLE = [Design(r, 0, n) for r, n in product((8, 16, 24, 32, 40), (1, 2, 3, 4))]
FOVEAL = [Design(r, w, n) for r, w, n in product((8, 16), (8, 12, 16, 20), (1, 2))]
DESIGNS = {design.name: design for design in (*FOVEAL, *SINGLE)}

LONGER = {"40-2-long": "40-2", "16-12-2-long": "16-12-2"}
"""The agents whose sparse code takes 25 steps, and those like them that take 10."""
CONTROLLED = "8-12-2"
CONTROLS = {"8-12-2-no-gaze": "fovea_gaze", "8-12-2-no-window": "window"}
"""What each control keeps from the paddle's controller. The fovea tracks the ball as ever."""

PUBLISHED = {
    "40-1": (9.51e3, 2.10e6, 6.21e6, 0.240),
    "16-4": (4.90e3, 7.08e5, 6.34e6, 0.432),
    "24-3": (8.23e3, 1.36e6, 8.90e6, 0.672),
    "40-4": (2.87e4, 5.62e6, 4.20e7, 0.807),
    "8-12-1": (2.03e3, 4.00e5, 1.06e6, 0.554),
    "16-12-1": (3.44e3, 7.86e5, 2.08e6, 0.614),
    "8-12-2": (2.86e3, 4.74e5, 1.97e6, 0.802),
    "16-12-2": (6.32e3, 9.37e5, 3.84e6, 0.824),
}
"""Tables 1 and 2: neurons, synapses, FLOPs and the win score."""
SHOWN = ("16-2", "40-2", "40-4", "16-20-1", "16-12-2", "16-20-2")
"""The agents of Figures 5 and 6."""
