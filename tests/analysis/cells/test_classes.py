import numpy as np

from tolman.analysis.cells import CellSettings
from tolman.analysis.cells._shuffles import classify


def test_a_grid_cell_beats_its_shuffles_and_scores_above_zero():
    scores, passes = np.array([[0.4], [-0.1], [0.4]]), np.array([[True], [True], [False]])
    members = classify({"grid": scores}, {"grid": passes}, CellSettings())
    assert members["grid"][:, 0].tolist() == [True, False, False]
