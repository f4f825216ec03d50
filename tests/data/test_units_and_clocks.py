"""Times, lengths and angles in another unit give the right result, or a message with the cause."""

import subprocess
import sys

import numpy as np
import pytest

from tolman.data import InputError, ReadOptions, read

SECONDS = np.arange(60) + 0.5


def spike_table(times):
    return {"unit": "a", "t": times}


def test_milliseconds_are_not_read_as_seconds(save, walk):
    files = save("p.csv", walk), save("s.csv", spike_table(np.arange(500, 60_000, 1000)))
    np.testing.assert_array_equal(read(*files, spike_time_unit="ms")["spike_time"], SECONDS)
    with pytest.raises(InputError, match=r"0 to 59\.9 s.* 500 to 59500 s.*--spike-time-unit ms"):
        read(*files)


@pytest.mark.parametrize(
    ("position_factor", "spikes", "message", "cure"),
    [
        (1, (SECONDS - 0.49) * 1000, "barely overlap", {"spike_time_unit": "ms"}),
        (1, SECONDS * 30_000, "do not overlap", {"spike_clock_rate": 30_000}),
        (1, SECONDS + 4000, "do not overlap.*--spike-offset", {"spike_offset": -4000}),
        (1, SECONDS / 60, "barely overlap", {"spike_time_unit": "min"}),
        (1000, SECONDS * 1000, "100 s apart.*--time-unit ms", {"time_unit": "ms"}),
        (1000, SECONDS, "may not be seconds", {"time_unit": "ms", "spike_time_unit": "s"}),
    ],
)
def test_other_clocks_are_refused_until_stated(save, walk, position_factor, spikes, message, cure):
    positions = save("p.csv", walk | {"t": walk["t"] * position_factor})
    spikes = save("s.csv", spike_table(spikes))
    with pytest.raises(InputError, match=message):
        read(positions, spikes)
    got = read(positions, spikes, ReadOptions(**cure))
    np.testing.assert_allclose(got["time"], walk["t"])
    np.testing.assert_allclose(got["spike_time"], SECONDS, atol=0.491)


def test_a_wrongly_stated_unit_never_gives_an_empty_map(save, walk):
    with pytest.raises(InputError, match="do not overlap"):
        read(save("p.csv", walk), save("s.csv", spike_table([500, 1500])), spike_time_unit="s")


def test_one_file_on_another_clock_is_found_among_others(save, walk):
    files = [save("a.csv", spike_table(SECONDS)), save("b.csv", spike_table(SECONDS + 100))]
    with pytest.raises(InputError, match=r"spikes in b\.csv"):
        read(save("p.csv", walk), files)


def test_spikes_beyond_the_tracking_are_kept_and_counted(save, walk):
    positions = save("p.csv", {name: values[100:200] for name, values in walk.items()})
    spikes = {"unit": list("AAAAAABB"), "t": [1, 2, 12.02, 15.02, 25, 30, 3, 28]}
    got = read(positions, save("s.csv", spikes))
    assert got.sizes["spike"] == 8
    assert "Outside the tracked time: 6 of 8 spikes." in got.attrs["notes"]


@pytest.mark.parametrize(
    ("factor", "message", "cure"),
    [
        (0.01, r"0\.8 cm wide.*metres.*--length-unit m", {"length_unit": "m"}),
        (5, "400 cm wide.*pixels.*--cm-per-pixel", {"cm_per_pixel": 0.2}),
        (10, "--length-unit mm", {"length_unit": "mm"}),
    ],
)
def test_other_lengths_are_refused_until_stated(save, walk, factor, message, cure):
    path = save("p.csv", walk | {"x": walk["x"] * factor, "y": walk["y"] * factor})
    with pytest.raises(InputError, match=message):
        read(path)
    np.testing.assert_allclose(read(path, **cure)["y"], walk["y"])
    np.testing.assert_allclose(read(path, length_unit="cm")["y"], walk["y"] * factor)


def test_degrees_and_radians_agree_and_are_not_confused(save, walk):
    degrees = np.arange(600) * 0.6
    radians = np.deg2rad(degrees)
    signed = np.angle(np.exp(1j * radians))
    for name, angles, options in [
        ("heading", degrees, {}),
        ("heading", radians, {"angle_unit": "radians"}),
        ("heading", signed, {"angle_unit": "radians"}),
        ("Heading (rad)", signed, {}),
    ]:
        got = read(save("p.csv", walk | {name: angles}), **options)
        np.testing.assert_allclose(got["heading"], radians, atol=1e-12)
    with pytest.raises(InputError, match="too much for the unit radians"):
        read(save("p.csv", walk | {"heading": degrees}), angle_unit="radians")
    with pytest.raises(InputError, match="too much for the unit radians"):
        read(save("p.csv", walk | {"heading [rad]": degrees}))
    with pytest.raises(InputError, match="--angle-unit radians"):
        read(save("p.csv", walk | {"heading": radians}))


def test_the_heading_runs_from_the_rear_marker_and_follows_y(save):
    path = save("p.csv", "t,x,y,x2,y2\n0,0,5,0,0\n0.1,20,5,25,5\n0.2,20,5,,\n0.3,20,5,20,5\n")
    np.testing.assert_allclose(np.rad2deg(read(path)["heading"]), [90, 180, np.nan, np.nan])
    mirrored = read(path, y_down=True)
    np.testing.assert_allclose(np.rad2deg(mirrored["heading"][:2]), [270, 180])
    assert mirrored["y"][0] == -5
    assert "heading" not in read(save("p.csv", "t,x,y,x2,y2\n0,0,5,0,0\n0.1,20,5,0,0\n"))


@pytest.mark.parametrize("order", [np.arange(600)[::-1], np.random.default_rng(0).permutation(600)])
def test_unsorted_rows_are_sorted(save, walk, order):
    got = read(save("p.csv", {name: values[np.r_[order, 7]] for name, values in walk.items()}))
    np.testing.assert_allclose([got["time"], got["x"], got["y"]], list(walk.values()))
    assert "out of order" in got.attrs["notes"]
    assert "left out 1 sample with a repeated time" in got.attrs["notes"]


def test_trials_that_restart_the_clock_are_not_woven_together(save, walk):
    time = np.r_[walk["t"][:300], walk["t"][:300] + 0.03]
    with pytest.raises(InputError, match=r"goes back from 29\.9 s to 0\.03 s at sample 301"):
        read(save("p.csv", walk | {"t": time}))


def test_times_rounded_to_seconds_are_refused(save, walk):
    with pytest.raises(InputError, match="more digits"):
        read(save("p.csv", walk | {"t": walk["t"].round()}))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time_units": "ms"}, "Did you mean `time_unit`"),
        ({"frame_rate": 0}, "`frame_rate` cannot be 0"),
        ({"columns": {"z": "a"}}, "no column `z`"),
        ({"length_unit": "m", "cm_per_pixel": 2}, "only one"),
    ],
)
def test_bad_options_are_named(save, walk, options, message):
    with pytest.raises(InputError, match=message):
        read(save("p.csv", walk), **options)


def test_other_formats_get_advice(save):
    with pytest.raises(InputError, match="Save the sheet as CSV"):
        read(save("p.xlsx", "PK"))


def test_reading_loads_no_heavy_library(save, walk):
    script = "import sys, tolman.data as d; d.read(sys.argv[1]); print(*sys.modules)"
    command = [sys.executable, "-c", script, save("p.csv", walk)]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert not {"jax", "numba", "pynwb", "pynapple", "h5py", "matplotlib"} & set(loaded)
