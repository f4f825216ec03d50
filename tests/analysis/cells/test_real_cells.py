"""Real neurons against values from independent code."""

import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat
from scipy.ndimage import gaussian_filter1d

from tolman.analysis.cells import (
    CellSettings,
    analyse_cells,
    analyse_maps,
    decode_position,
    grid_scores,
)
from tolman.data import read, recording

BOX = (-50, 50, -50, 50)
TO_ONE_PERCENT = {
    "n_spikes": "spikes",
    "duration_s": "duration",
    "visited_bins": "visited",
    "mean_rate_hz": "mean_rate_hz",
    "peak_rate_hz": "peak_rate_hz",
    "info_bits_per_spike": "information_bits_per_spike",
    "info_bits_per_s": "information_bits_per_s",
    "sparsity": "sparsity",
}
WITHIN = {
    "grid_annulus": ("grid_annulus_score", 0.02),
    "grid_expanding": ("grid_score", 0.02),
    "spacing_cm": ("grid_spacing_cm", 2.5),
    "hd_mvl": ("hd_vector_length", 0.01),
    "hd_direction_deg": ("hd_direction_deg", 2),
    "coherence": ("coherence", 0.01),
    "split_half_r": ("stability", 0.01),
    "speed_score": ("speed_score", 0.01),
}


@pytest.fixture(scope="module")
def reference(real_data):
    return pd.read_csv(real_data / "reference-values.csv", index_col=["set", "cell"])


@pytest.fixture(scope="module")
def track(real_data):
    folder = real_data / "linear-track"
    record = np.dtype([("ticks", "<u4"), ("pixel", "<u2", 2), ("unused", "<u2", 2)])
    frames = np.fromfile(folder / "trajectory.videoPositionTracking", record, offset=197)
    frames = frames[(frames["ticks"] >= 4430 * 30_000) & (frames["ticks"] < 5330 * 30_000)]
    start, along = np.array([137, 138]), np.array([340, 262])
    tetrodes = loadmat(folder / "spikes.mat")["spikes"].item().item().ravel()
    clusters = [cluster for tetrode in tetrodes for cluster in tetrode.ravel() if cluster.size]
    trains = [cluster["time"].item() for cluster in clusters if cluster["time"].item().size]
    return recording(
        spikes={f"unit{index:02}": train for index, train in enumerate(trains)},
        time=frames["ticks"] / 30_000,
        x=(frames["pixel"] - start) @ along / (along @ along),
    )


def assert_meets(result, row):
    ours = result.assign(
        duration=result["occupancy"].sum(), visited=(result["occupancy"] > 0).sum()
    ).sel(unit=row.name)
    for column, value in row.dropna().items():
        if column in TO_ONE_PERCENT:
            expected = pytest.approx(value, rel=0.01, abs=1e-4)
            assert ours[TO_ONE_PERCENT[column]].item() == expected, (row.name, column)
        elif column in WITHIN:
            name, tolerance = WITHIN[column]
            assert ours[name].item() == pytest.approx(value, abs=tolerance), (row.name, column)
        elif column == "orientation_deg":
            assert abs((ours["grid_orientation_deg"] - value + 30) % 60 - 30) < 3, row.name


def test_entorhinal_cells_meet_the_reference(real_data, reference):
    rows = reference.loc["sargolini-2006"]
    assert len(rows) == 2
    for name, row in rows.iterrows():
        cell = read(real_data / "sargolini-2006" / f"{name}.mat").assign_coords(unit=[name])
        assert_meets(analyse_cells(cell, CellSettings(arena=BOX, shuffles=0)), row)


def test_finished_maps_meet_the_reference(real_data, reference):
    rows = reference.loc["rate-maps"]
    assert len(rows) == 14
    for name, row in rows.iterrows():
        rates = read(real_data / "rate-maps" / f"{name}.mat", cm_per_pixel=3.125)
        assert_meets(analyse_maps(rates), row)


def test_track_units_meet_the_reference(track, reference):
    result = analyse_cells(track, CellSettings(arena=(0, 1), shuffles=200))
    rows = reference.loc["linear-track"]
    assert len(rows) == result.sizes["unit"] == 31
    for _, row in rows.iterrows():
        assert_meets(result, row)
    lone_spikes = result.sel(unit=["unit03", "unit26"])
    assert (lone_spikes["information_bits_per_spike"] > 1.7).all()
    assert (lone_spikes["information_p"] > 0.05).all()
    assert "place" in result["label"].sel(unit="unit20").item()


def test_the_track_decodes(track):
    time = track["time"].values
    smooth = gaussian_filter1d(track["x"].values, 0.2 / np.median(np.diff(time)))
    moving = abs(np.gradient(smooth) / np.gradient(time)) > 0.05
    settings = CellSettings(arena=(0, 1), sigma=1 / 40)
    decoded = decode_position(
        track, settings, train=moving & (time < 4880), test=moving & (time >= 4880)
    )
    assert decoded.sizes["time"] == pytest.approx(244, abs=3)
    assert decoded["median_error"].item() == pytest.approx(0.058, abs=0.002)
    assert decoded["middle_error"].item() == pytest.approx(0.238, abs=0.002)


@pytest.mark.parametrize(
    ("name", "is_a", "is_not_a"),
    [("10704-07070407_T2C3", "grid", "border"), ("11084-03020501_t2c1", "head direction", "grid")],
)
def test_entorhinal_cells_get_their_class(real_data, name, is_a, is_not_a):
    cell = read(real_data / "sargolini-2006" / f"{name}.mat")
    member = analyse_cells(cell, CellSettings(arena=BOX, shuffles=200))["member"][0]
    assert member.sel(cell_class=is_a)
    assert not member.sel(cell_class=is_not_a)


def test_settings_move_the_grid_cell_as_they_should(real_data):
    cell = read(real_data / "sargolini-2006" / "10704-07070407_T2C3.mat")
    raw = analyse_cells(cell, CellSettings(arena=BOX, sigma=0, shuffles=0))
    assert raw["information_bits_per_spike"].item() == pytest.approx(1.35, abs=0.005)
    omitted = analyse_cells(cell, CellSettings(arena=BOX, unvisited="omit", shuffles=0))
    assert omitted["grid_score"].item() == pytest.approx(1.28, abs=0.005)
    assert grid_scores(omitted["rate_map"][0]) == pytest.approx(1.27, abs=0.005)
