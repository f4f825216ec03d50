"""The periphery and the fovea, on our own Pong."""

from functools import partial

import jax
import jax.random as jr
import numpy as np
import pytest
from pydantic import ValidationError

from tolman.core import Environment
from tolman.data import InputError
from tolman.senses import Fovea, Periphery
from tolman.worlds import OpenField, Pong

WORLD, FOVEA, KEY = Pong(), Fovea(), jr.key(0)
EMPTY = jax.jit(WORLD.reset)(KEY)
reset, step, observe, reward = (
    jax.jit(partial(method, WORLD))
    for method in (FOVEA.reset, FOVEA.step, FOVEA.observe, FOVEA.reward)
)


def scene(column, row):
    """The ball's top left pixel here, the agent's paddle in rows 0 to 15, and no opponent."""
    places = {"ball_x": column + 49, "ball_y": row + 48, "paddle": 48, "opponent": 0}
    return EMPTY._replace(court=EMPTY.court._replace(**jax.tree.map(np.int32, places)))


def gaze(column, row):
    return reset(scene(80, 80), KEY)._replace(position=np.int32([column, row]))


def moved(memory, state, x, y):
    return step(
        state, memory, {"fovea_x": FOVEA.moves.index(x), "fovea_y": FOVEA.moves.index(y)}, KEY
    )


@jax.jit
def whole(periphery, state):
    return periphery.observe(WORLD, state, None)


def test_the_periphery_lights_each_cell_that_an_object_touches():
    # Cells are 20 pixels wide. The ball covers columns 99 and 100, and rows 30 to 33.
    view = whole(Periphery(size=8), scene(99, 30))
    assert np.argwhere(view).tolist() == [[0, 7], [1, 4], [1, 5]]


@pytest.mark.parametrize(("column", "row"), [(30, 5), (40, 0), (0, 40), (35, 9)])
def test_the_window_is_cut_from_the_sharp_view_with_background_beyond(column, row):
    state = scene(130, 10)
    padded = np.pad(whole(Periphery(size=40), state), 6)
    window = observe(state, gaze(column, row))
    assert np.array_equal(window, padded[row : row + 12, column : column + 12])


def test_moves_add_up_within_the_picture_and_reach_the_agent():
    memory = moved(moved(gaze(36, 20), scene(80, 80), 3, -1), scene(80, 80), 3, -1)
    assert memory.position.tolist() == [40, 18]
    assert memory.track[:2].tolist() == [[40, 18], [39, 19]]
    assert FOVEA.side_outputs(WORLD, memory)["gaze"].tolist() == pytest.approx([1, -0.1, 1, -1 / 3])


def test_it_waits_at_the_centre_until_the_ball_shows():
    waiting = moved(gaze(5, 5), EMPTY, 3, 3)
    woken = moved(waiting, scene(80, 80), 3, 3)
    assert waiting.position.tolist() == woken.position.tolist() == [20, 20]
    assert not waiting.move.any()
    assert moved(woken, scene(80, 80), 3, 3).position.tolist() == [23, 23]
    assert reward(EMPTY, waiting) == 0


def test_the_reward_is_1_in_the_middle_and_minus_1_outside():
    # The ball's centre is in cell (20, 20). A window at c covers c - 6 to c + 5.
    state, expected = scene(80, 80), [-1, 0, 0, 0, 0, 1, 1, 1, 1, 0, 0, 0, 0, -1]
    assert [reward(state, gaze(c, 20)) for c in range(14, 28)] == expected
    assert [reward(state, gaze(20, r)) for r in range(14, 28)] == expected


def ideal_moves(reached, memory):
    # The middle of a window with an even side lies half a cell before its position.
    offset = FOVEA._target(WORLD, reached) + 0.5 - memory.position
    moves = np.array(FOVEA.moves)
    misses = abs(jax.numpy.nan_to_num(offset)[:, None] - moves) + 1e-3 * abs(moves)
    return dict(zip(FOVEA.actions(), misses.argmin(axis=1), strict=True))


def test_ideal_moves_keep_the_ball_in_the_middle():
    environment = Environment(WORLD, (Periphery(), FOVEA))

    def advance(situation, key):
        act = {"act": jr.randint(key, (4,), 0, 6)}
        reached = WORLD.step_batch(situation.world, act, jr.split(key, 4)).state
        labels = jax.vmap(ideal_moves)(reached, situation.senses["fovea"])
        after = environment.step(situation, act | labels, key)
        in_play = after.reached.world.wait == 0
        return after.reached, (
            after.sense_rewards["fovea"],
            in_play,
            environment.observe(situation),
        )

    run = jax.jit(lambda: jax.lax.scan(advance, environment.reset(KEY, 4), jr.split(KEY, 500))[1])
    rewards, in_play, seen = jax.device_get(run())
    assert (rewards[in_play] == 1).mean() > 0.97
    shapes = {name: values.shape[2:] for name, values in seen.items()}
    assert shapes == {"periphery": (16, 16), "fovea": (12, 12), "fovea_gaze": (4,)}


def test_the_replay_draws_the_window_where_it_is():
    draw = jax.jit(lambda state, memory: FOVEA.variables(WORLD, state, memory)["court_image"])
    red, _, blue = np.moveaxis(np.asarray(draw(scene(120, 40), gaze(30, 10)), int), -1, 0)
    rows, columns = np.nonzero(red - blue > 150)
    outside_track = rows < 70
    assert (rows.min(), rows[outside_track].max()) == (16, 63)
    assert (columns[outside_track].min(), columns.max()) == (96, 143)
    assert (blue[40:44, 120:122] > 200).all()


def test_what_cannot_work_is_refused():
    with pytest.raises(InputError, match="needs a game's screen"):
        Environment(OpenField(), (Periphery(),))
    with pytest.raises(ValidationError, match="`centre` no larger"):
        Fovea(size=2)
