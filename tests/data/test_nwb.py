import sys
from datetime import UTC, datetime

import numpy as np
import pytest

from tolman.data import InputError, read, read_spikes

pynwb = pytest.importorskip("pynwb")

PATH = np.array([[0.0, 10], [20, 10], [40, 30]])


def series(name, data, **settings):
    clock = {} if "timestamps" in settings else {"starting_time": 5.0, "rate": 10.0}
    return pynwb.behavior.SpatialSeries(
        name=name, data=data, reference_frame="corner", **clock | settings
    )


@pytest.fixture
def nwb(tmp_path):
    def write(*places, compass=None, acquired=(), trains=([5.05, 5.15], [], [5.1])):
        file = pynwb.NWBFile("a session", "id", datetime(2020, 1, 1, tzinfo=UTC))
        module = file.create_processing_module("behavior", "tracking")
        if places:
            module.add(pynwb.behavior.Position(list(places)))
        if compass is not None:
            module.add(pynwb.behavior.CompassDirection(compass))
        for one in acquired:
            file.add_acquisition(one)
        for number, train in enumerate(trains):
            file.add_unit(id=10 * number, spike_times=train)
        with pynwb.NWBHDF5IO(tmp_path / "a.nwb", "w") as io:
            io.write(file)
        return tmp_path / "a.nwb"

    return write


def test_conversion_offset_and_rate_are_applied(nwb):
    got = read(nwb(series("head", PATH, unit="meters", conversion=0.01, offset=0.5)))
    np.testing.assert_allclose(got["time"], [5, 5.1, 5.2])
    np.testing.assert_allclose(got["x"], [50, 70, 90])
    assert got["unit"].values.tolist() == ["0", "10", "20"]
    assert got["spike_unit"].values.tolist() == [0, 0, 2]


def test_a_wrong_label_is_refused_and_can_be_overridden(nwb):
    path = nwb(series("head", PATH, unit="meters"))
    with pytest.raises(InputError, match=r"Read as meters.* 4000 cm wide.*--length-unit cm"):
        read(path)
    assert read(path, length_unit="cm")["y"].values.tolist() == [10, 10, 30]


def test_one_of_several_series_is_chosen(nwb):
    path = nwb(series("head", PATH, unit="cm"), acquired=[series("belt", PATH[:, 0], unit="cm")])
    with pytest.raises(InputError, match=r"`belt`, `head`.*--series"):
        read(path)
    track = read(path, series="belt")
    assert "y" not in track
    assert "left out `head`" in track.attrs["notes"]


def test_axes_in_series_of_their_own_and_a_compass_on_its_own_clock(nwb):
    compass = series("hd", [90.0, 180], unit="degrees", timestamps=[5.01, 5.09])
    axes = series("x", PATH[:, 0], unit="cm"), series("y", PATH[:, 1], unit="cm")
    got = read(nwb(*axes, compass=compass))
    assert got["y"].values.tolist() == [10, 10, 30]
    np.testing.assert_allclose(got["heading"], [np.pi / 2, np.pi, np.nan])


def test_a_series_of_activity(nwb):
    glow = pynwb.TimeSeries(name="dff", data=-PATH, unit="1", starting_time=5.0, rate=10.0)
    got = read(nwb(series("head", PATH, unit="cm"), acquired=[glow]), activity_series="dff")
    np.testing.assert_array_equal(got["activity"], -PATH)


def test_a_damaged_file_and_a_missing_extra(save, monkeypatch):
    with pytest.raises(InputError, match="damaged"):
        read(save("a.nwb", "t,x,y"))
    monkeypatch.setitem(sys.modules, "pynwb", None)
    with pytest.raises(InputError, match=r'pip install "\.\[nwb\]"'):
        read(save("a.nwb", "t,x,y"))


def test_a_real_cell_is_the_same_from_nwb_as_from_mat(real_data, nwb):
    from scipy.io import loadmat

    source = real_data / "sargolini-2006/11084-03020501_t2c1.mat"
    raw = loadmat(source, squeeze_me=True)
    shared = {"timestamps": raw["t"], "unit": "meters", "conversion": 0.01}
    leds = [
        series(f"SpatialSeriesLED{n}", np.c_[raw[f"x{n}"], raw[f"y{n}"]], **shared) for n in "12"
    ]
    got, expected = read(nwb(*leds, trains=[raw["ts"]])), read(source)
    for name in ("time", "x", "y", "heading", "spike_time"):
        np.testing.assert_allclose(got[name], expected[name], atol=1e-9)


def test_real_units_with_no_position(real_data):
    path = real_data / "nwb/A8604-211122.nwb"
    trains = read_spikes(path)
    assert list(trains) == ["6", "191", "206"]
    assert sum(map(len, trains.values())) == 21_354
    with pytest.raises(InputError, match=r"no position .* 3 units.*--spikes"):
        read(path)
