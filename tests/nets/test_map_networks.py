import jax
import numpy as np
import pytest

from tolman import nets

HEIGHT = np.sqrt(3) / 2


def test_the_ring_follows_its_formula():
    angles = np.radians(10 * np.arange(36))
    rates = start = np.exp(8 * np.cos(angles - 1.0)) / np.exp(8 * np.cos(angles - 1.0)).sum()
    weights = np.exp(8 * (np.cos(angles[:, None] - angles - 0.8 / 5) - 1)) - 0.3
    for _ in range(5):
        rates = np.maximum(weights @ rates, 0)
        rates /= rates.sum()

    @jax.jit
    def turned():
        after = nets.turn_ring(nets.ring_bump(1.0), 0.8)
        return nets.ring_bump(1.0), after, nets.ring_heading(after)

    bump, after, heading = turned()
    np.testing.assert_allclose([bump, after], [start, rates], atol=1e-6)
    assert heading == pytest.approx(1.8, abs=0.01)


def test_a_grid_module_follows_its_formula():
    row, column = np.indices((9, 10)).reshape(2, -1)
    sites, shift = np.column_stack([column / 10, HEIGHT * row / 9]), np.array([0.12, -0.07])
    images = [(0, 0), (1, 0), (-1, 0), *((x, y) for x in (0.5, -0.5) for y in (HEIGHT, -HEIGHT))]
    apart = (sites[:, None] - sites - shift / 5)[:, :, None] + images
    weights = 0.3 * np.exp(-(apart**2).sum(axis=-1).min(axis=-1) / 0.24**2) - 0.05

    @jax.jit
    def moved(phase):
        after = nets.move_sheets(nets.sheet_bumps(phase), shift)
        return nets.sheet_bumps(phase), after, nets.sheet_phase(after)

    # Two periods east and one north-east is the same place on the twisted torus.
    rates, after, phase = map(np.asarray, moved(np.array([0.13 + 2.5, 0.21 + HEIGHT])))
    assert rates.sum() == pytest.approx(2.81, abs=0.02)
    for _ in range(5):
        rates = np.maximum(0.2 * weights @ rates + 0.8 * weights @ rates / rates.sum(), 0)
    np.testing.assert_allclose(after, rates, atol=1e-5)
    np.testing.assert_allclose(phase, [0.25, 0.14], atol=0.003)


def test_competition_moves_only_the_winner_and_eight_cells_fire():
    rng = np.random.default_rng(0)
    weight = rng.standard_normal((6, 12))
    weight /= np.linalg.norm(weight, axis=0)
    inputs = rng.random((1, 6))
    pattern = (inputs[0] - inputs.mean()) / np.linalg.norm(inputs - inputs.mean())
    drive = pattern @ weight
    wanted, winner = weight.copy(), drive.argmax()
    wanted[:, winner] += 0.1 * (pattern - weight[:, winner])
    excess = np.maximum(drive - np.sort(drive)[-9], 0)

    rates, learned = jax.jit(lambda own, x: (own(x), own.learn(x)))(
        nets.CompetitiveLayer(weight), inputs
    )
    np.testing.assert_allclose(rates, [excess / excess.sum()], atol=1e-6)
    np.testing.assert_allclose(learned.weight, wanted / np.linalg.norm(wanted, axis=0), atol=1e-6)


def test_the_attractor_stores_what_is_new_and_cleans_it_up():
    a, b = np.random.default_rng(0).choice([-1.0, 1.0], (2, 121))

    def flipped(pattern, count):
        return np.where(np.arange(121) < count, -pattern, pattern)

    @jax.jit
    def stored(seen, cue):
        memory = nets.HopfieldMemory.of(seen, slots=4)
        return memory.patterns, memory(cue)

    patterns, recalled = stored(np.array([a, flipped(a, 5), b, flipped(a, 6)]), flipped(b, 12))
    np.testing.assert_array_equal(patterns, [a, b, flipped(a, 6), np.zeros(121)])
    np.testing.assert_allclose(recalled, b, atol=1e-4)


def test_gaussians_diverge_and_are_drawn_as_by_hand():
    @jax.jit
    def use(outputs):
        own = nets.Gaussian.of(outputs)
        return own.divergence()[0], own.sample(jax.random.key(0), temperature=0.5)

    divergence, draws = map(np.asarray, use(np.tile([0, 3, 0, np.log(4)], (4000, 1))))
    np.testing.assert_allclose(divergence, [0, (9 + 4 - 1 - np.log(4)) / 2], atol=1e-6)
    np.testing.assert_allclose([draws.mean(0), draws.std(0)], [[0, 3], [0.5, 1]], atol=0.05)


def test_a_goal_code_is_the_product_of_its_transitions_and_the_prior():
    identity = nets.Perceptron((nets.Dense(np.eye(2), np.zeros(2)),))
    arrivals, others = np.array([[[2, np.log(0.5)]], [[9.0, 0]]]), np.array([[4.0, 0]])
    contexts = nets.Contexts(arrivals, others, np.array([True, False]))
    mean, log_variance = jax.jit(nets.goal_codes)(identity, contexts)
    # Precisions of 1, 2 and 1 add up to 4, and (2 × 2 + 1 × 4) / 4 = 2.
    np.testing.assert_allclose([mean, np.exp(log_variance)], [[[2], [0]], [[0.25], [1]]], atol=1e-6)
