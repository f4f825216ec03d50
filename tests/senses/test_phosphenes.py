import cv2
import jax
import numpy as np
import pytest

from tolman.data import InputError
from tolman.senses import Phosphenes

MASK = np.random.default_rng(0).random((128, 128)) < 0.02


@jax.jit
def simulated(sense, picture):
    return sense.grid(picture.shape), sense.states(picture), sense.observe(None, picture, None)


@pytest.mark.parametrize(("count", "width"), [(10, 8), (26, 3), (50, 2)])
def test_the_simulator_is_dilation_sampling_and_blur(count, width):
    sense = Phosphenes(resolution=count, seed=1)
    (rows, columns, brightness), states, picture = jax.device_get(simulated(sense, MASK))
    element = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width))
    np.testing.assert_array_equal(states, cv2.dilate(MASK.astype(np.uint8), element)[rows, columns])
    assert 0 < states.mean() < 1
    points = np.zeros((128, 128))
    np.add.at(points, (rows, columns), states * brightness)
    expected = cv2.GaussianBlur(points, (11, 11), 0.6, borderType=cv2.BORDER_CONSTANT)
    np.testing.assert_allclose(picture, expected, atol=1e-6)


def test_the_grid_is_uneven_by_the_stated_amounts():
    (rows, columns, brightness), _, _ = simulated(Phosphenes(resolution=10, seed=1), MASK)
    offsets = np.array([rows, columns]) - (np.indices((10, 10)) + 0.5) * 12.8
    assert 2.8 < np.abs(offsets).max() <= 0.25 * 12.8 + 0.5
    assert 0.55 <= brightness.min() < 0.6 and 1.4 < brightness.max() <= 1.45


def test_a_spot_above_and_to_the_right_lights_one_dot_there():
    sense, spot = Phosphenes(resolution=10, seed=1), np.zeros((128, 128), bool)
    spot[16:23, 106:113] = True  # around phosphene (1, 8), at (19.2, 108.8)
    grid, states, picture = jax.device_get(simulated(sense, spot))
    assert np.argwhere(states).tolist() == [[1, 8]]
    assert picture[:32, 96:].sum() == pytest.approx(grid.brightness[1, 8])
    assert picture.max() / grid.brightness[1, 8] == pytest.approx(0.44, abs=0.005)


def test_each_seed_has_its_own_grid_and_all_share_a_compile():
    def brightness(sense):
        return simulated(sense, MASK)[0].brightness

    sense = Phosphenes(resolution=10)
    first, compiles = brightness(sense.personalised(5)), simulated._cache_size()
    assert (brightness(sense.personalised(6)) != first).all()
    assert (brightness(Phosphenes(resolution=10, seed=5).personalised(6)) == first).all()
    assert simulated._cache_size() == compiles


def test_bytes_are_the_picture_in_255ths():
    floats = simulated(Phosphenes(resolution=10, seed=1), MASK)[2]
    stored = simulated(Phosphenes(resolution=10, seed=1, output="bytes"), MASK)[2]
    assert stored.dtype == np.uint8
    np.testing.assert_allclose(stored, 255 * np.array(floats), atol=0.501)


def test_a_wide_picture_gets_more_columns_and_a_tiny_one_is_refused():
    sense = Phosphenes(resolution=4, output="states")
    assert jax.eval_shape(simulated, sense, np.zeros((20, 30)))[2].shape == (4, 6)
    with pytest.raises(InputError, match="Lower its `resolution`"):
        simulated(sense, np.zeros((3, 30)))
