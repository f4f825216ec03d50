import jax
import jax.numpy as jnp
import jax.random as jr
import numpy as np
import pytest

from tolman.worlds import Hallway

FORWARD, LEFT, RIGHT = range(3)
KEY = jr.key(0)
TEST = Hallway(course="test")


@pytest.fixture(scope="module")
def start():
    """The test course's rows, which begin with small boxes in the middle lane and a gap on the
    left, at 11, 15 and 19 strides."""
    return jax.jit(TEST.reset)(KEY)


def walk(world, state, moves):
    step, outcomes = jax.jit(type(world).step), []
    for move in moves:
        outcomes.append(step(world, state, {"move": np.int32(move)}, KEY))
        state = outcomes[-1].state
    return [float(own.reward) for own in outcomes], [bool(own.ended) for own in outcomes], state


def test_walking_straight_hits_67_boxes_and_earns_3550(start):
    rewards, ended, state = walk(TEST, start, [FORWARD] * 556)
    assert (rewards.count(-20), sum(rewards), state.collisions) == (67, 3550, 67)
    assert ended.index(True) == 555


def test_the_five_transitions(start):
    rewards, ended, state = walk(Hallway(), start, [FORWARD, LEFT, LEFT, *[FORWARD] * 6, RIGHT])
    assert rewards == [10, -1, -15, *[10] * 6, -20]  # The last is sideways into the first box.
    assert ended == [False] * 9 + [True] and (state.strides, state.lane) == (11, 1)

    rewards, ended, _ = walk(Hallway(), start, [FORWARD] * 7)
    assert rewards[-2:] == [10, -20] and ended[-2:] == [False, True]

    near = start._replace(strides=jnp.int32(98), lane=jnp.int32(0))  # The gap at 99 is on the left.
    assert walk(Hallway(), near, [FORWARD] * 2)[:2] == ([10, 10], [False, True])


def test_only_a_walk_without_a_collision_succeeds(start):
    near = start._replace(strides=jnp.int32(559))
    for collisions in (0, 1):
        state = near._replace(collisions=jnp.int32(collisions))
        outcome = jax.jit(Hallway.step)(TEST, state, {"move": np.int32(FORWARD)}, KEY)
        assert outcome.ended and outcome.succeeded == (collisions == 0)


def test_a_bump_within_a_box_is_no_second_collision(start):
    before = start._replace(strides=jnp.int32(18), lane=jnp.int32(2))
    assert walk(TEST, before, [FORWARD, RIGHT, LEFT, LEFT])[0] == [-20, -15, -20, -1]


def test_a_sixth_side_step_ends_training_and_goes_forward_in_the_test(start):
    moves = [LEFT, LEFT, RIGHT, RIGHT, LEFT, LEFT]
    rewards, ended, state = walk(Hallway(), start, moves)
    assert (rewards, ended.index(True), state.strides) == ([-1, -15, -1, -1, -1, 0], 5, 4)
    rewards, ended, state = walk(TEST, start, moves)
    assert (rewards[-1], any(ended), state.strides, state.lane) == (10, False, 5, 1)


def test_training_hallways_are_drawn_as_published(start):
    states = jax.jit(jax.vmap(Hallway(length=200).reset))(jr.split(KEY, 600))
    rows, decor = np.asarray(states.rows), jax.device_get(states.decor)
    assert list(np.flatnonzero((rows >= 3).any(axis=0))[:3]) == [4, 8, 12]
    assert (rows[:, 4::4] >= 3).all() and rows.shape[1] >= 50 + 20
    assert np.bincount(rows.ravel() % 3) / rows.size == pytest.approx([1 / 3] * 3, abs=0.01)
    for values, bounds in [
        (np.degrees(decor.tilt), (-3, 3)),
        (decor.light_shift, (-1, 1)),
        (decor.light_intensity, (0.8, 1.2)),
    ]:
        assert (values.min(), values.max()) == pytest.approx(bounds, abs=0.02)
    assert not start.decor.tilt.any()


def test_the_scene_and_the_variables_show_the_boxes_that_are_hit(start):
    state = start._replace(strides=jnp.int32(16))
    scene, variables = jax.jit(lambda state: (TEST.scene(state), TEST.variables(state)))(state)
    # The small box at 7.7 m is behind, and the gap at 9.7 m is on the left, where y is positive.
    boxes = jax.device_get(scene.boxes)
    expected = [[9.85, 0, 0.95], [9.85, -0.95, 0.95], [11.85, 0.95, 0.5]]
    assert boxes.centre[boxes.finish.present][:3] == pytest.approx(np.array(expected))
    assert (variables["box_distance"], variables["box_height"]) == pytest.approx((1.7, 1.8))
    assert len(TEST.layout().segments) == 4 * (1 + 138 + 41)  # 41 of the rows have two boxes.
