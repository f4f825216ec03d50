import numpy as np
import pytest
import xarray as xr

from tolman.data import (
    InputError,
    Layout,
    episode_starts,
    layout_of,
    load_dataset,
    read,
    recording,
    save_dataset,
)


def test_spikes_are_sorted_within_their_units():
    made = recording(spikes={"a": [2, 1], "silent": [], "b": [0.5]}, time=[0, 1, 2.0])
    assert made["unit"].values.tolist() == ["a", "silent", "b"]
    assert made["spike_time"].values.tolist() == [1, 2, 0.5]
    assert made["spike_unit"].values.tolist() == [0, 0, 2]
    assert made.attrs["time_unit"] == "s"


def test_activity_without_times_counts_steps():
    made = recording(np.zeros((5, 2)), episode=[3, 3, 0, 0, 1], layer="gru", seen=np.ones((5, 4)))
    assert made.attrs["time_unit"] == "step"
    assert made["layer"].values.tolist() == ["gru", "gru"]
    assert made["seen"].dims == ("time", "seen_1")
    assert episode_starts(made).tolist() == [0, 2, 4]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"activity": np.zeros((3, 2)), "x": [1, 2]}, "`activity` has 3, `x` has 2"),
        ({"activity": np.zeros(3)}, r"shape \(time, unit\)"),
        ({"activity": np.zeros((3, 2)), "units": ["a", "a"]}, "different name"),
        ({"activity": np.zeros((3, 1)), "spikes": {"a": [1]}}, "only one"),
        ({}, "none was given"),
    ],
)
def test_arrays_that_do_not_fit_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        recording(**arguments)


def test_the_layout_is_the_stated_one_or_the_box_around_the_path():
    x, stated = [1, np.nan, 4], Layout(bounds=(0, 9, 0, 9))
    assert layout_of(recording(x=x, y=[2, 3, 5], layout=stated)) == stated
    assert layout_of(recording(x=x, y=[2, 3, 5])).bounds == (1, 4, 2, 5)
    assert layout_of(recording(x=x)).bounds == (1, 4, 0, 0)
    with pytest.raises(InputError, match="no positions"):
        layout_of(recording(np.zeros((2, 1))))


@pytest.mark.parametrize(
    "units",
    [
        {"spikes": {"007": [0.5], "=1+1": [], "é": [1.5]}},
        {"spikes": {}},
        {"activity": np.eye(3, dtype=np.float32)},
    ],
)
def test_a_saved_recording_reads_back(tmp_path, units):
    made = recording(time=[0, 1, 2.0], x=[0, np.nan, 1], door_open=[True, False, True], **units)
    save_dataset(tmp_path / "a.nc", made)
    xr.testing.assert_identical(load_dataset(tmp_path / "a.nc"), made)
    again = read(tmp_path / "a.nc")
    xr.testing.assert_equal(again, made)
    assert "a saved recording with 3 samples" in again.attrs["notes"]


def test_other_netcdf_files_are_refused(tmp_path):
    save_dataset(tmp_path / "weather.nc", xr.Dataset({"rain": ("day", [1.0])}))
    (tmp_path / "cut.nc").write_bytes((tmp_path / "weather.nc").read_bytes()[:500])
    with pytest.raises(InputError, match="not a recording: it holds `rain`"):
        read(tmp_path / "weather.nc")
    with pytest.raises(InputError, match="damaged"):
        read(tmp_path / "cut.nc")
