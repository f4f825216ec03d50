import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist, pdist

from tolman.analysis import separation, separations
from tolman.data import InputError, recording


def score(u, v, **settings):
    first = np.arange(len(u) + len(v)) < len(u)
    return separation(recording(np.r_[u, v]), first, ~first, **settings)


def by_scipy(u, v):
    distances = cdist(u, v)
    return distances[linear_sum_assignment(distances)].mean()


def test_the_best_matching_is_not_the_greedy_one():
    u, v = [(0, 0), (3, 0)], [(2, 0), (6, 0), (3, 4)]
    assert score(u, v) == score(v, u) == pytest.approx((2 + 3) / 2 / np.sqrt(52))
    assert score(u, v, divisor="diameter") == pytest.approx((2 + 3) / 2 / 6)


@settings(max_examples=150)
@given(
    sizes=st.tuples(st.integers(1, 90), st.integers(1, 90)),
    units=st.sampled_from([1, 2, 16]),
    shift=st.sampled_from([0, 1, 30]),
    scale=st.sampled_from([1e-6, 1, 1e6]),
    repeats=st.booleans(),
)
def test_agrees_with_scipy(sizes, units, shift, scale, repeats):
    rng = np.random.default_rng(sizes)
    u, v = (rng.normal(size=(size, units)) for size in sizes)
    if repeats:
        u, v = u.round(), v[rng.integers(0, 1 + len(v) // 8, len(v))].round()
    u, v = scale * u, scale * (v + shift)
    box = np.linalg.norm(np.ptp(np.r_[u, v], axis=0)) or 1
    assert score(u, v) == pytest.approx(by_scipy(u, v) / box, abs=1e-7)


def test_larger_sets_and_their_diameter_agree_with_scipy():
    u, v = np.split(np.random.default_rng(0).normal(size=(1000, 5)).astype("f4"), [400])
    expected = by_scipy(u, v + 1) / pdist(np.r_[u, v + 1]).max()
    assert score(u, v + 1, divisor="diameter") == pytest.approx(expected, abs=1e-7)


def test_a_shifted_copy_scores_its_shift_and_shuffled_labels_score_nothing():
    rng = np.random.default_rng(1)
    u = np.r_[[(0, 0), (1, 4)], rng.uniform((0, 0), (1, 4), (300, 2))]
    v = u + np.array([2, 0])
    assert score(u, rng.permutation(v)) == pytest.approx(2 / 5)  # the box is 3 by 4
    assert score(*np.split(rng.permutation(np.r_[u, v]), 2)) < 0.06


def test_thinning_is_seeded_and_keeps_the_score():
    rng = np.random.default_rng(2)
    walks = np.tanh(rng.normal(size=(60, 30, 4)).cumsum(axis=1) / 5).reshape(-1, 4)
    u, v = walks[:600], walks[600:] + 0.5
    thinned = [score(u, v, max_pairs=100_000, seed=seed) for seed in (0, 0, 1)]
    assert thinned[0] == thinned[1] != thinned[2]
    np.testing.assert_allclose(thinned, score(u, v, max_pairs=None), atol=0.01)


def test_every_pair_of_sets_with_some_units_or_none():
    states = recording([[0, 0], [3, 4], [6, 0]])
    sets = {name: np.arange(3) == index for index, name in enumerate("abcd")}
    scores = separations(states, sets)
    assert scores.dropna().to_dict() == pytest.approx(
        {("a", "b"): 5 / 52**0.5, ("a", "c"): 6 / 52**0.5, ("b", "c"): 5 / 52**0.5}
    )
    assert scores[:, "d"].isna().all()
    assert separations(states.isel(unit=[1]), sets)["a", "b"] == 1
    assert separations(states.isel(unit=[]), sets).isna().all()


def test_bad_input():
    with pytest.raises(InputError, match="unit 1 is nan at sample 0"):
        score([(0, np.nan)], [(1, 1)])
    with pytest.raises(InputError, match="Did you mean `diameter`"):
        score([(0, 0)], [(1, 1)], divisor="diametre")
    with pytest.raises(InputError, match="too large"):
        score(*np.zeros((2, 30_000, 1)), max_pairs=None)
