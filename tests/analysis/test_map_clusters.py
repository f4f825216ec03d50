import numpy as np
import pytest
import xarray as xr
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from tolman.analysis import (
    cluster_centres,
    match_centres,
    name_pairs,
    nearest_centre,
    opposite_pairs,
    pair_shares,
    standardised,
)
from tolman.data import InputError

X, Y = np.meshgrid(np.arange(10), np.arange(8))
REGIONS = np.array([(X > 6) & (Y > 5), X < 3, Y < 2], float)
PATTERNS = np.concatenate([REGIONS, -REGIONS])


@pytest.fixture
def population():
    """Maps of three regions with either sign, under noise, gain and offset, and their kinds."""
    rng = np.random.default_rng(0)
    kinds = rng.integers(0, 6, (3, 100))
    noisy = PATTERNS[kinds] + rng.normal(0, 0.2, (3, 100, 8, 10))
    maps = noisy * rng.uniform(0.1, 5, (3, 100, 1, 1)) + rng.normal(size=(3, 100, 1, 1))
    return xr.DataArray(maps, dims=("agent", "unit", "y", "x")), kinds


def test_planted_families_are_found_paired_named_and_counted(population):
    maps, kinds = population
    centres = cluster_centres(maps, clusters=6, max_maps=200)
    labels, pairs = nearest_centre(maps, centres), opposite_pairs(centres)
    assert adjusted_rand_score(kinds.ravel(), labels.values.ravel()) == 1
    assert (pairs.correlation < -0.97).all()
    corner = (centres.x > 6) & (centres.y > 5)
    names = name_pairs(centres, pairs, {"corner": corner, "west": centres.x < 3, "again": corner})
    shares = pair_shares(labels, pairs).sum("sign")
    for kind, pair in enumerate(names.values()):
        np.testing.assert_allclose(shares.sel(pair=pair), (kinds % 3 == kind).mean(axis=1))


def test_centres_are_those_of_plain_kmeans(population):
    maps, _ = population
    centres = cluster_centres(maps, clusters=6)
    plain = KMeans(6, n_init=10, random_state=0).fit(standardised(maps).values.reshape(300, 80))
    theirs = centres.copy(data=plain.cluster_centers_.reshape(6, 8, 10))
    match = match_centres(centres, theirs).match.to_numpy()
    np.testing.assert_allclose(centres, theirs.values[match], atol=1e-4)


def test_shuffled_maps_form_no_recurring_opposites(population):
    maps, _ = population
    cells = np.random.default_rng(1).permuted(maps.values.reshape(300, 80), axis=1)
    noise = maps.copy(data=cells.reshape(maps.shape))
    first, second = (cluster_centres(noise, clusters=6, seed=seed) for seed in (0, 1))
    assert (opposite_pairs(first).correlation > -0.7).all()
    assert match_centres(first, second).correlation.mean() < 0.6


def test_missing_maps_have_no_cluster(population):
    maps, _ = population
    maps[0] = np.nan
    centres = cluster_centres(maps, clusters=6)
    labels = nearest_centre(maps, centres)
    assert (labels[0] == -1).all()
    totals = pair_shares(labels, opposite_pairs(centres)).sum(["pair", "sign"], skipna=False)
    np.testing.assert_allclose(totals, [np.nan, 1, 1])
    with pytest.raises(InputError, match="200 maps cannot form 201"):
        cluster_centres(maps, clusters=201)


def test_pairing_is_greedy_and_never_joins_a_centre_to_itself():
    ramp = np.array([[1.0, -1.0]])
    centres = xr.DataArray([0 * ramp, 2 * ramp, -2 * ramp, ramp, 9 * ramp], dims=("c", "y", "x"))
    assert opposite_pairs(centres).to_numpy() == pytest.approx(np.array([[0, 3, 0], [1, 2, -1]]))
