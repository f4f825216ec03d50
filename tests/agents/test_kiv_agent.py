import jax
import jax.numpy as jnp
import jax.random as jr
import numpy as np
import pytest

from tolman import nets
from tolman.agents import GRU, KIV
from tolman.agents._kiv._agent import Knowledge, _Memory
from tolman.agents._kiv._memories import Store, aversion, beacon_field, recalled_field, turned_aside
from tolman.agents._kiv._reflexes import Track, avoid, follow_wall
from tolman.core import Bearings, Environment, Response
from tolman.data import InputError
from tolman.learners import Hebbian
from tolman.senses import Compass
from tolman.worlds import LatticeArena

EAST, NORTH_EAST, NORTH, NORTH_WEST, WEST, SOUTH_WEST, SOUTH = range(7)


def store(cues, contents, added):
    return Store(jnp.array(cues, float), jnp.array(contents, float), jnp.array(added))


@jax.jit
def followed(points, headings, thwarted):
    """Whether each step is stuck, and the move that backs up, or −1."""

    def step(track, now):
        where = Bearings(now[0], None, now[1], None, None)
        track, stuck = track.extended(where, now[2])
        return track, (stuck, track.back_up(jnp.ones(8, bool), jnp.array(-1)))

    return jax.lax.scan(step, Track.start(), (points, headings, thwarted))[1]


def test_a_thwarted_agent_undoes_two_moves_and_is_not_stuck_again_for_five():
    points, headings = np.c_[:8, :8], np.array([NORTH_EAST, EAST, NORTH, *[WEST] * 5])
    stuck, moves = followed(points, headings, np.arange(8) >= 2)
    assert stuck.tolist() == [0, 0, 1, 0, 0, 0, 0, 1]
    assert moves.tolist() == [-1, -1, SOUTH, WEST, -1, -1, -1, EAST]


def test_a_third_visit_is_being_stuck():
    points = np.c_[np.arange(8) % 2, np.zeros(8, int)]
    stuck, _ = followed(points, np.zeros(8, int), np.zeros(8, bool))
    assert np.flatnonzero(stuck).tolist() == [4]


def test_avoiding_and_following_a_wall():
    @jax.jit
    def both(legal):
        return avoid(jnp.array(NORTH), legal, jnp.eye(8)[WEST] * 0.1), follow_wall(
            legal, jnp.array(-1)
        )

    wall_ahead = ~np.isin(np.arange(8), [NORTH_EAST, NORTH, NORTH_WEST])
    assert both(wall_ahead) == (WEST, WEST)
    assert both(np.roll(wall_ahead, -2)) == (NORTH, NORTH)
    assert both(np.ones(8, bool)) == (NORTH, -1)


def test_beacons_stack_and_the_oldest_gives_way():
    @jax.jit
    def field():
        beacons = Store.empty(3, 2, 1)
        for point, wanted in [((9, 9), True), ((0, 0), True), ((0, 0), True), ((1, 1), False)]:
            beacons = beacons.with_pair(jnp.array(point), jnp.array([2.0]), wanted)
        return beacon_field(
            beacons.with_pair(jnp.array([3, 6]), jnp.array([-2.0])), jnp.array([3, 0])
        )

    np.testing.assert_allclose(field(), [4 * np.exp(-1), 2 * np.exp(-2)], rtol=1e-5)


def test_recall_weighs_fields_by_likeness_and_shuffling_keeps_them():
    places = store([[1, 0], [0.95, 0], [0, 0]], [[1, 0], [0, 1], [0, 0]], 2)
    recalled = jax.jit(recalled_field)(places, jnp.array([1.0, 0]))
    np.testing.assert_allclose(recalled, np.array([np.e, 1]) / (np.e + 1), rtol=1e-4)
    many = store(np.zeros((12, 1)), np.c_[:12], 10)
    order = jax.jit(Store.shuffled)(many, jr.key(0)).contents[:, 0].tolist()
    assert sorted(order[:10]) == list(range(10)) != order[:10]


def test_aversion_and_the_sidestep():
    mishaps = store([[0.7], [0.3], [1.0]], np.eye(8)[[2, 3, 5]], 3)
    expected = [0, 0, 0.5, 0, 0, 1, 0, 0]  # (0.7 − 0.4) / 0.6
    np.testing.assert_allclose(jax.jit(aversion)(mishaps, jnp.ones(1)), expected, atol=1e-6)
    turn = jax.jit(jax.vmap(turned_aside, (0, None)))
    assert turn(jnp.array([[-3.0, -1], [2, 1]]), jnp.array([1.0, 0])).tolist() == [[0, -4], [2, 1]]


def test_only_reinforcement_changes_weights_and_no_beacon_is_laid_on_the_edge():
    @jax.jit
    def learned(reinforcement, on_edge):
        areas = dict.fromkeys(["cortex", "hippocampus"], nets.KIII.naive(4))
        stores = Store.empty(2, 2, 1), Store.empty(2, 4, 2), Store.empty(2, 4, 8)
        layers = dict.fromkeys(areas, jnp.array([4.0, 3, 1, 0]))
        layers |= {"field": jnp.ones(2), "reinforcement": jnp.full(1, reinforcement)}
        memory = _Memory({}, {}, Track.start(), (jnp.ones(4), jnp.ones(8)))
        seen = {"compass": jnp.array([3.0, 3, 0, 0, EAST, 1, on_edge])}
        known = Knowledge(nets.KIV(areas), {}, jnp.uint32(0), *stores)
        known = KIV().learn(known, seen, Response(memory, {}, layers), 0.02, 0.6)
        counts = [own.added for own in (known.beacons, known.places, known.mishaps)]
        return jnp.array([*(k.lateral[0, 1] for k in known.network.areas.values()), *counts])

    naive, grown = 0.2 / 3, 0.2 / 3 + 0.02 * 2 * 1  # The excesses over the mean are 2 and 1.
    np.testing.assert_allclose(learned(0.0, 0.0), [naive, naive, 0, 1, 0], rtol=1e-6)
    np.testing.assert_allclose(learned(1.0, 0.0), [grown, grown, 1, 1, 1], rtol=1e-6)
    np.testing.assert_allclose(learned(1.0, 1.0), [grown, grown, 0, 1, 1], rtol=1e-6)


@pytest.mark.parametrize(
    ("agent", "message"), [(KIV(), "senses named"), (GRU(), "no method `learn`")]
)
def test_parts_that_do_not_suit_are_refused(agent, message):
    environment = Environment(LatticeArena(), (Compass(),))
    with pytest.raises(InputError, match=message):
        jax.eval_shape(lambda: Hebbian().init(environment, agent, jr.key(0)))
