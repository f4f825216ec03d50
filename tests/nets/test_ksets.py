import jax
import jax.numpy as jnp
import jax.random as jr
import numpy as np
import pytest
from scipy.signal import butter, sosfilt
from sklearn.datasets import load_digits
from sklearn.utils import shuffle
from sklearn.utils.estimator_checks import check_estimator

from tolman.nets import (
    K0,
    KI,
    KII,
    KIII,
    KIV,
    KIIIClassifier,
    Link,
    Theta,
    amplitude_pattern,
    freeman_sigmoid,
    habituated,
)


def test_the_sigmoid():
    # 5 (1 − exp(−(2 − 1) / 5)) = 0.90635
    values = freeman_sigmoid(jnp.array([0, np.log(2), -2.5, 1e4]))
    np.testing.assert_allclose(values, [0, 0.90635, -1, 5], atol=1e-5)


def test_a_k0_responds_to_an_impulse_and_a_step_as_its_equation_says():
    time = 0.5 * np.arange(1, 61)
    slow, fast = np.exp(-0.22 * time), np.exp(-0.72 * time)
    impulse, step = K0().respond(np.tile([0, 1], (60, 1)), impulse=np.array([1, 0])).T
    np.testing.assert_allclose(impulse, 0.22 * 0.72 * (slow - fast) / 0.5, atol=1e-6)
    np.testing.assert_allclose(step, 1 - (0.72 * slow - 0.22 * fast) / 0.5, atol=1e-5)


def test_the_wiring_of_a_kii():
    kii = KII(KI(2.0), KI(-3.0), 5.0, -7.0, lateral_excitation=0.5, lateral_inhibition=-0.25)
    outputs = jnp.array([[1, 10, 100, 1000], [4, 0, 8, 0], [0, 0, 0, 0]], float).T
    assert kii.inputs(outputs)[:, 0].tolist() == [
        2 * 10 - 7 * 1100 + 0.5 * 4 / 2,
        2 * 1 - 7 * 100,
        5 * 11 - 3 * 1000 - 0.25 * 8 / 2,
        5 * 1 - 3 * 100,
    ]


@pytest.mark.parametrize("channels", [1, 70])
def test_the_kernel_agrees_with_the_plain_formula(channels):
    """70 channels fill no whole vector, and 73 steps are no whole turn of any delay line."""
    random = np.random.default_rng(0)
    lateral = random.uniform(0, 0.4 / channels, (channels, channels)).astype(np.float32)
    usual = KIII.naive(1)
    kiii = KIII(lateral, np.float32(0.9), usual.layers, usual.links, usual.memory)
    state = jax.eval_shape(kiii.start, jr.key(0))
    state = jax.tree.map(lambda like: random.normal(size=like.shape).astype(np.float32), state)
    drive, script = (random.uniform(size=s).astype(np.float32) for s in (channels, (73, 3)))
    fast = jax.jit(lambda *given: kiii._fast_run(*given, True))(state, drive, script)
    plain = jax.jit(lambda *given: kiii._plain_run(*given, True))(state, drive, script)
    for ours, theirs in zip(jax.tree.leaves(fast), jax.tree.leaves(plain), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=3e-3, rtol=1e-3)


@pytest.fixture(scope="module")
def chain():
    """Two unwired layers and a link of 5 ms, at rest."""
    layers = (KII(KI(0.0), KI(0.0), 0.0, 0.0),) * 2
    kiii = KIII.naive(2, layers=layers, links=(Link((0, "E1"), (1, "E1"), 1.0, 5),))
    shapes = jax.eval_shape(kiii.start, jr.key(0))
    return kiii, jax.tree.map(lambda like: np.zeros(like.shape, np.float32), shapes)


def test_a_link_is_delayed_and_amplitude_is_the_gamma_bands_rms(chain):
    kiii, state = chain
    ran = jax.jit(lambda: kiii.cycle(state, np.array([1, 0]), eeg=True))()
    eeg = np.asarray(ran.eeg)
    # The source's output first moves at the start of step 1, and arrives ten steps later.
    assert np.flatnonzero(eeg[:, 1, 0])[0] == 11 and not eeg[..., 1].any()
    assert eeg[199, 0, 0] == pytest.approx(4, abs=1e-3) and abs(eeg[-1, 0, 0]) < 1e-3
    gamma = sosfilt(butter(2, (20, 60), "bandpass", fs=2000, output="sos"), eeg[:, 1, 0])
    assert ran.amplitude[0] == pytest.approx(np.sqrt(np.mean(gamma[50:200] ** 2)), rel=1e-3)


def test_coupling_brings_each_area_the_others_delayed_mean_output(chain):
    kiii, state = chain
    stimuli, line = {"a": np.array([1.0, 0]), "b": np.zeros(2)}, np.zeros(50, np.float32)
    kiv = KIV({"a": kiii, "b": kiii}, Theta(50, 0), coupling=0.5)

    @jax.jit
    def both():
        sent = kiii.cycle(state, stimuli["a"], kiv.theta).relayed
        script = jnp.c_[kiv.theta.gate, kiv.theta.window, 0.5 * jnp.r_[line, sent[:50]]]
        coupled = kiv.cycle(dict.fromkeys("ab", (state, line)), stimuli)[1]
        return coupled["b"], kiii.run(state, 0, script).amplitude

    heard, expected = both()
    assert heard.min() > 0.01
    np.testing.assert_allclose(heard, expected, rtol=1e-4)


def test_hebbs_rule_and_normalisation():
    # The excesses over the mean of 2 are 2, 1, 0 and 0, and each weight starts at 0.2 / 3.
    learn = jax.jit(
        lambda *settings: KIII.naive(4).reinforced(jnp.array([4.0, 3, 1, 0]), *settings)
    )
    gentle, strong = (np.asarray(learn(rate, 0.6).lateral) for rate in (0.02, 0.5))
    np.testing.assert_allclose(gentle[0], [0, 0.2 / 3 + 0.04, 0.2 / 3, 0.2 / 3], rtol=1e-6)
    np.testing.assert_allclose(
        strong[0], np.array([0, 1 + 0.2 / 3, 0.2 / 3, 0.2 / 3]) / 2, rtol=1e-6
    )
    np.testing.assert_allclose(strong[2], gentle[2])


def test_habituation_and_patterns():
    # 0.5 − 0.08 × 0.5 × 2.4 / 2.4 + 0.01 = 0.47
    weights = habituated(np.array([0.5, 0.5, 0.41]), np.array([1, 0, 1]), np.full(3, 2.4))
    np.testing.assert_allclose(weights, [0.47, 0.51, 0.4], rtol=1e-6)
    patterns = amplitude_pattern(np.array([[3.0, 1], [2, 2]]))
    np.testing.assert_allclose(patterns, [[0.5**0.5, -(0.5**0.5)], [0, 0]], rtol=1e-6)


def test_parts_that_do_not_fit_are_refused(chain):
    with pytest.raises(ValueError, match="must join existing nodes"):
        KIII.naive(2, links=(Link((0, "E1"), (3, "E1"), 1.0, 5),))
    with pytest.raises(ValueError, match="Name a layer, from 0 to 2"):
        KIII.naive(2, memory=3)
    with pytest.raises(ValueError, match="this KIII's `start`"):
        KIII.naive(2).rest(chain[1], 10)
    with pytest.raises(ValueError, match="settle"):
        Theta(drive=20)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_the_classifier_passes_scikit_learns_checks():
    check_estimator(KIIIClassifier(cycles=1))


def test_the_classifier_learns_digits():
    pixels, labels = shuffle(*load_digits(return_X_y=True), random_state=0)
    model = KIIIClassifier().fit(pixels[:300], labels[:300])
    assert model.score(pixels[300:450], labels[300:450]) > 0.75
    assert np.ptp(model.kiii_.lateral[~np.eye(64, dtype=bool)]) > 0.01
