import numpy as np
import pytest
from scipy.signal import lfilter, welch

from tolman.analysis import autocorrelation, divergence, lyapunov_exponent, spectra
from tolman.data import InputError, recording

RANDOM = np.random.default_rng(0)


def test_a_sine_has_its_frequency_and_its_power():
    time = np.arange(4000) / 500
    waves = np.c_[3 * np.sin(2 * np.pi * 40 * time), np.sin(2 * np.pi * 8 * time) + 5]
    power = spectra(recording(waves, time=time, layer=["a", "b"]), window=1)
    np.testing.assert_allclose(power.idxmax("frequency"), [40, 8])
    np.testing.assert_allclose(power.integrate("frequency"), [9 / 2, 1 / 2], rtol=1e-6)
    assert power["layer"].values.tolist() == ["a", "b"]


def test_episodes_count_by_their_windows_and_are_never_joined():
    long, short, tiny = RANDOM.normal(size=64), 50 + RANDOM.normal(size=32), RANDOM.normal(size=5)
    episodes = recording(
        np.r_[long, short, tiny][:, None], episode=np.repeat([0, 1, 2], [64, 32, 5])
    )
    expected = (3 * welch(long, nperseg=32)[1] + welch(short, nperseg=32)[1]) / 4
    np.testing.assert_allclose(spectra(episodes, 32)[:, 0], expected)


def test_spikes_are_analysed_as_rates():
    spikes = {"theta": np.arange(0.001, 20, 1 / 8), "silent": []}
    rat = recording(spikes=spikes, time=np.arange(800) / 40)
    assert spectra(rat, 2).sel(unit="theta", frequency=slice(12)).idxmax() == pytest.approx(8)
    echo = autocorrelation(rat, 0.125)
    assert echo[-1, 0] == pytest.approx(1) and echo[:, 1].isnull().all()


def test_autocorrelation_by_hand_and_across_a_gap():
    # The gap parts the third sample from the fourth, which leaves four pairs a step apart.
    values = np.array([1, -1, 1, -1, -1, 1.0])[:, None]
    echo = autocorrelation(recording(values, time=[0, 1, 2, 10, 11, 12]), 2)
    np.testing.assert_allclose(echo[:, 0], [1, (-1 - 1 + 1 - 1) / 4, (1 - 1) / 2], atol=1e-12)


def test_autocorrelation_of_a_leaky_integrator():
    values = lfilter([1], [1, -0.8], RANDOM.normal(size=(50_000, 1)), axis=0)
    echo = autocorrelation(recording(values), 5)
    np.testing.assert_allclose(echo[:, 0], 0.8 ** np.arange(6), atol=0.02)


def test_lyapunov_exponents_of_known_maps():
    logistic, henon = [0.123], [0.0, 0.1]
    for _ in range(2000):
        logistic.append(4 * logistic[-1] * (1 - logistic[-1]))
        henon.append(1 - 1.4 * henon[-1] ** 2 + 0.3 * henon[-2])

    def exponent(values, **options):
        return lyapunov_exponent(divergence(recording(np.c_[values]), 6, **options))

    assert exponent(logistic) == pytest.approx(np.log(2), abs=0.03)
    assert exponent(henon, history=2) == pytest.approx(0.419, abs=0.03)
    assert exponent(np.sin(0.7 * np.arange(2000)), history=3) == pytest.approx(0, abs=0.03)


@pytest.mark.parametrize(
    ("analyse", "message"),
    [
        (lambda ten: spectra(ten, 11), "`window` is 11.*from 2 to 10"),
        (lambda ten: autocorrelation(ten, np.nan), "`longest` is nan"),
        (lambda ten: divergence(ten, 8), "no two different paths"),
        (lambda ten: divergence(ten, 2, history=20), "no two different paths"),
        (lambda ten: spectra(ten.isel(time=[0])), "two samples or more"),
    ],
)
def test_what_the_recording_cannot_give_is_refused(analyse, message):
    with pytest.raises(InputError, match=message):
        analyse(recording(np.arange(10.0)[:, None]))
