"""What the authors measured."""

import pandas as pd

from ._settings import GRIDS, RESOLUTIONS, TEXTURES

STRAIGHT_STEPS, STRAIGHT_COLLISIONS, STRAIGHT_REWARD, BEST_REWARD = 556, 67, 3550, 5480

AGENTS = pd.Series(
    [67.0, 2.0, 1.0, 1.7, 2.7, 1.0, 1.5, 56.7, 17.7, 6.0, 14.7, 6.7, 2.0, 4.3], list(GRIDS)
)
"""Mean collisions of the thesis's agents on the test course, by condition."""

PEOPLE = pd.DataFrame(
    {
        "collisions": [2.88, 0.82, 0.4, 0.25, 0.2, 0.1, 4.32, 2.58, 1.15, 0.57, 0.15, 0.05],
        "deviation": [1.07, 0.73, 0.31, 0.34, 0.3, 0.21, 1.42, 1.28, 1.0, 1.03, 0.33, 0.15],
        "seconds": [46.9, 35.6, 31.1, 27.8, 25.1, 24.5, 53.1, 44.4, 33.4, 27.5, 24.1, 21.4],
        "rating": [2.5, 4.9, 5.9, 6.7, 7.3, 7.4, 1.9, 3.9, 5.6, 7.1, 7.6, 7.9],
    },
    [f"{texture}-{n}" for texture in TEXTURES for n in RESOLUTIONS],
)
"""Means over the twenty people of de Ruyter van Steveninck et al. (2022), for a trial of 13 boxes.
`deviation` is the standard deviation of their collisions, and `rating` is out of 10."""
VOLUNTEERS = 20
