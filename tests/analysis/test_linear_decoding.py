import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tolman.analysis import decode_before, decode_labels, decode_values, episode_folds
from tolman.data import InputError, recording

EPISODES, LENGTH = 100, 20
EPISODE, STEP = np.divmod(np.arange(EPISODES * LENGTH), LENGTH)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def drifting(rng, columns):
    """Values that change slowly within an episode and are independent between episodes."""
    steps = rng.normal(0, 0.1, (EPISODES, LENGTH, columns)).cumsum(axis=1)
    return (rng.normal(size=(EPISODES, 1, columns)) + steps).reshape(-1, columns)


def test_folds_keep_episodes_and_twins_whole_and_spread_classes():
    walk, rare = recording(episode=EPISODE), np.arange(EPISODES) < 5
    fold = episode_folds(walk, together=np.arange(EPISODES) % 50, strata=rare).reshape(2, 50, -1)
    assert (fold == fold[:1, :, :1]).all()
    assert np.bincount(fold[0, :, 0]).tolist() == [10] * 5
    assert sorted(fold[0, :5, 0]) == [0, 1, 2, 3, 4]
    assert episode_folds(recording(x=range(6)), folds=3).tolist() == [0, 0, 1, 1, 2, 2]


@pytest.mark.parametrize("episode", [EPISODE, None])
def test_position_is_decoded_to_within_its_noise(rng, episode):
    position = drifting(rng, 2)
    activity = np.c_[position + rng.normal(0, 0.1, position.shape), np.full(len(position), 0.3)]
    x, y = position.T.copy()
    x[7] = np.nan
    result = decode_values(recording(activity, episode=episode, x=x, y=y))
    assert result.score == pytest.approx(0.1 * np.sqrt(np.pi / 2), rel=0.05)  # Rayleigh's mean
    from_centre = np.linalg.norm(position - position.mean(axis=0), axis=1).mean()
    assert result.chance == pytest.approx(from_centre, rel=0.05)
    assert result.p == 1 / 20
    assert np.flatnonzero(np.isnan(result.predicted[:, 0])).tolist() == [7]


def test_ridge_agrees_with_scikit_learn(rng):
    activity = drifting(rng, 6) * np.arange(1, 7)
    walk = recording(activity, episode=EPISODE, speed=activity.sum(axis=1) + 9)
    model = make_pipeline(StandardScaler(), Ridge(alpha=0.5 * 1600))
    theirs = cross_val_predict(model, activity, walk.speed, cv=PredefinedSplit(episode_folds(walk)))
    np.testing.assert_allclose(decode_values(walk, "speed", ridge=0.5).predicted[:, 0], theirs)


def test_discriminant_agrees_with_scikit_learn(rng):
    room = rng.choice(3, len(EPISODE), p=[0.6, 0.3, 0.1])
    activity = drifting(rng, 4) @ rng.normal(size=(4, 4)) + np.eye(4)[room]
    walk = recording(activity, episode=EPISODE, room=np.array(list("abc"))[room])
    result = decode_labels(walk, "room", ridge=1e-12)
    split = PredefinedSplit(episode_folds(walk, strata=room[::LENGTH]))
    model = LinearDiscriminantAnalysis(priors=[1 / 3] * 3)
    theirs = cross_val_predict(model, activity, walk.room.values, cv=split)
    assert np.mean(result.predicted == theirs) > 0.998
    assert result.score == pytest.approx(balanced_accuracy_score(walk.room, result.predicted))
    assert result.chance == pytest.approx(1 / 3, abs=0.02)


def test_a_label_that_comes_in_one_block_has_a_control_at_chance(rng):
    door = EPISODE < 30
    activity = drifting(rng, 3) + np.outer(door, [2, 0, 0])
    result = decode_labels(recording(activity, episode=EPISODE, door=door), "door")
    assert result.score == pytest.approx(0.83, abs=0.07)  # Φ(1 / 1.05)
    assert result.chance == pytest.approx(0.5, abs=0.03)
    assert result.p == 1 / 20


def test_activity_that_only_tells_episodes_apart_decodes_nothing(rng):
    x, y = drifting(rng, 2).T
    walk = recording(drifting(rng, 40), episode=EPISODE, x=x, y=y, door=EPISODE % 2 == 0)
    place, door = decode_values(walk), decode_labels(walk, "door")
    assert place.score > np.hypot(x, y).mean()
    assert door.score == pytest.approx(0.5, abs=0.12)
    assert min(place.p, door.p) > 0.05


def test_a_choice_is_decoded_only_once_it_is_made(rng):
    route, arrival = rng.random(EPISODES) < 0.4, rng.integers(12, LENGTH, EPISODES)
    arrival[0] = LENGTH  # never
    to_go = arrival[EPISODE] - STEP
    activity = rng.normal(size=(len(STEP), 8))
    activity[:, 0] += 8 * route[EPISODE] * (to_go <= 5)
    table = decode_before(recording(activity, episode=EPISODE), route, to_go <= 0)
    assert (table.loc[:5].accuracy == 1).all()
    assert (table.loc[:5].p == 1 / 20).all()
    assert table.loc[6:12].accuracy.mean() == pytest.approx(0.5, abs=0.06)
    assert table.chance.mean() == pytest.approx(0.5, abs=0.02)
    assert table.episodes.tolist() == [np.sum(arrival[1:] >= step) for step in range(21)]
    assert np.isnan(table.accuracy[20])


def test_twin_episodes_must_stay_together(rng):
    twins = np.tile(rng.normal(size=(50 * LENGTH, 60)), (2, 1))
    walk, route = recording(twins, episode=EPISODE), np.tile(rng.random(50) < 0.5, 2)
    leaky = decode_before(walk, route, STEP == 19, steps=9)
    sound = decode_before(walk, route, STEP == 19, steps=9, together=np.arange(EPISODES) % 50)
    assert leaky.accuracy.mean() > 0.8
    assert sound.accuracy.mean() == pytest.approx(0.5, abs=0.07)


def test_one_class_and_bad_input(rng):
    walk = recording(drifting(rng, 2), episode=EPISODE, door=EPISODE >= 0, x=STEP / 3)
    assert np.isnan(decode_labels(walk, "door").score)
    assert decode_before(walk, [1] * EPISODES, STEP == 5).accuracy.isna().all()
    with pytest.raises(InputError, match="use `decode_values`"):
        decode_labels(walk, "x")
    with pytest.raises(InputError, match="only 100 independent"):
        decode_values(walk, "x", folds=101)


def test_a_heading_is_decoded_as_an_angle(rng):
    heading, x = rng.uniform(0, 2 * np.pi, len(STEP)), rng.normal(size=len(STEP))
    units = np.column_stack([np.cos(heading), np.sin(heading), x])
    walk = recording(units, episode=EPISODE, heading=heading, x=x)
    alone = decode_values(walk, "heading")
    assert alone.score < 0.01 and alone.chance == pytest.approx(np.pi / 2, abs=0.1)
    both = decode_values(walk, ["x", "heading"]).predicted
    np.testing.assert_allclose(both[:, 0], x, atol=0.01)
    np.testing.assert_allclose(np.exp(1j * both[:, 1]), np.exp(1j * heading), atol=0.01)
