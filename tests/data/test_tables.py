"""Tables as people save them give the clean table's result, or a message with the cause."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tolman.data import InputError, read, read_spikes

POSITIONS = "t,x,y\n0,-10.5,1.125\n0.25,,\n0.5,20.25,30\n"
SPIKES = "unit,t\n10,0.25\n2,0.5\n10,0.125\n"


def german(text):
    return text.replace(",", ";").replace(".", ",")


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


WAYS = {
    "clean": str,
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": german,
    "tabs and decimal commas": lambda text: german(text).replace(";", "\t"),
    "quoted decimal commas": each_line(lambda a: '"' + german(a).replace(";", '","') + '"'),
    "upper case": str.upper,
    "padded": lambda text: text.replace(",", " , "),
    "title": lambda text: "Time, place, and spikes; rat 5; day 2\nRate,50\n\n" + text,
    "separator line": lambda text: "sep=;\n" + german(text),
    "empty rows": lambda text: "\n,,\n" + text.replace("\n", "\n\n , \n"),
    "trailing separators": each_line(lambda line: line + ",,"),
    "index column": each_line(lambda line: ("," if line[0].isalpha() else "7,") + line),
    "remarks": each_line(lambda line: line + ',"remark, long"'),
    "typographic minus": lambda text: text.replace("-", "−"),
    "windows": lambda text: text.replace("\n", "\r\n").rstrip(),
}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("way", WAYS)
def test_every_way_of_saving_gives_the_same(save, way, encoding):
    change = WAYS[way]
    got = read(save("p.csv", change(POSITIONS), encoding), save("s.csv", change(SPIKES), encoding))
    np.testing.assert_array_equal(got["time"], [0, 0.25, 0.5])
    np.testing.assert_array_equal(got["x"], [-10.5, np.nan, 20.25])
    np.testing.assert_array_equal(got["y"], [1.125, np.nan, 30])
    assert got["unit"].values.tolist() == ["2", "10"]
    assert got["spike_time"].values.tolist() == [0.5, 0.125, 0.25]
    assert got["spike_unit"].values.tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    "header",
    [
        "Time [ms],x (m),Y (mm)",
        "time_ms,pos_x_m,pos_y_mm",
        "t / ms,X in metres,y mm",
        "t,x,y\nms,m,mm",
        "Time (ms),x,y\n[ms],[m],[mm]",
    ],
)
def test_units_in_the_header_are_followed(save, header):
    got = read(save("p.csv", f"{header}\n0,0.25,100\n20,0.5,400\n"))
    np.testing.assert_allclose([got["time"], got["x"], got["y"]], [[0, 0.02], [25, 50], [10, 40]])


def test_columns_may_be_set_apart_by_spaces(save):
    got = read(save("p.txt", "  t     x   y\n  0.0  10   5\n  0.1  30  -5\n"))
    assert got["y"].values.tolist() == [5, -5]


@pytest.mark.parametrize(
    ("text", "options", "times"),
    [
        ('unit,t\na,0.5\na,"1,250.5"\n', {}, [0.5, 1250.5]),
        ("unit;t\na;0,5\na;1.250,5\n", {}, [0.5, 1250.5]),
        ("unit;t\na;1 250,5\n", {}, [1250.5]),
        ("unit;t\na;500\na;1.250\n", {"decimal": ","}, [500, 1250]),
        ("unit;t\na;500\na;1,250\n", {"decimal": ","}, [1.25, 500]),
        ("unit;t\n" + "a;1\n" * 300 + "a;2,5\n", {}, [1] * 300 + [2.5]),
        ("Time (s)\n0,5\n1,250\n", {}, [0.5, 1.25]),
        ("0.5\n\n1.25\n", {}, [0.5, 1.25]),
        ("t,amplitude\n0.5,80\n", {"columns": {"unit": ""}}, [0.5]),
    ],
)
def test_spellings_of_spike_times(save, text, options, times):
    (train,) = read_spikes(save("s.csv", text), **options).values()
    assert train.tolist() == times


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("unit;t\na;500\na;1.250\n", r"Line 3 .* `1\.250` .* decimals or thousands.*--decimal"),
        ("unit;t\na;500\na;1,250\n", "Line 3 .* `1,250` .* decimals or thousands"),
        ("unit;t\na;0,5\na;0.75\n", r"Line 3 .* `0\.75`"),
        ("Rat 5\n\nunit,t\n\na,0.5\na,#DIV/0!\n", "Line 6 of s.csv has `#DIV/0!` under `t`"),
        ("unit,t\na,00:01:02\n", "Line 2 .* `00:01:02`"),
        ("unit,t\na,0,5\n", "Line 2 .* more cells .* decimal commas"),
        ("Rat 5\nunit,t\n" + "a,0.5\n" * 300 + "a,0,5\n", "Line 303 .* more cells"),
        ("Rat 5\nunit,t\n" + "a,0.5\n" * 300 + "a,0,5,1,5\n", "line 303"),
        ('unit,t\n"a,0.5\nb,0.7\n', "quotation mark"),
        ("unit,t\na,0.5\n,0.7\n", "Line 3 .* no unit"),
        ("unit,t\na,0.5\nTotal,0.5\n", "Line 3 .* is a total"),
        ("cell,cluster,t\n1,2,0.5\n", "more than one `unit`: `cell`, `cluster`"),
        ("id,t\n1,0.1\n2,0.11\n1,0.9\n2,0.95\n1,3\n", "no `unit` column.*--columns.unit"),
        ("t,cell\n" + "".join(f"{i},{i}.5\n" for i in range(6000)), "cannot name units"),
        ("6,125\n7,250\n", "no header"),
        ("unit,t\n", "no rows"),
        ("unit,t\na,\nb,\n", "no spike times"),
        ("\n", "empty"),
        (POSITIONS, "holds positions"),
    ],
    ids=lambda value: value[:24],
)
def test_doubtful_spike_tables_are_refused(save, text, message):
    with pytest.raises(InputError, match=message):
        read_spikes(save("s.csv", text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,1,2\n1,2,3\n", "no header .* starts with `0,1,2`"),
        ("t,east,north\n0,1,2\n", "no `x`. It holds `t`, `east`, `north`"),
        ("t,x,z\n0,1,2\n", "no `y`, but it has `z`"),
        ("t,x,X,y\n0,1,2,3\n", "more than one `x`"),
        ("t,x,y\n0,1,\n0.1,20,\n", "under two samples"),
        ("frame,x,y\n0,1,2\n1,20,3\n", "--frame-rate"),
        ("t (h),x,y\n0,1,2\n1,20,3\n", "times in `h`"),
        ("t,x (px),y (px)\n0,1,2\n1,20,3\n", "--cm-per-pixel"),
    ],
)
def test_doubtful_position_tables_are_refused(save, text, message):
    with pytest.raises(InputError, match=message):
        read(save("p.csv", text))


def test_other_names_are_mapped_and_the_rest_is_reported(save):
    positions = save("p.csv", "Clock,East,North,x\n0,1,2,9\n0.1,21,3,9\n")
    spikes = save("s.csv", "id,Clock\na,0.05\n")
    columns = {"t": "clock", "x": "East", "y": "North", "unit": "id"}
    got = read(positions, spikes, columns=columns)
    assert got["x"].values.tolist() == [1, 21]
    assert got["spike_time"].values.tolist() == [0.05]
    assert "p.csv: left out `x`." in got.attrs["notes"].splitlines()
    with pytest.raises(InputError, match="no `Bearing`"):
        read(positions, columns=columns | {"heading": "Bearing"})


def test_a_track_has_no_y(save):
    got = read(save("p.csv", "t,x,lap\n0,0,1\n0.5,400,1\n"))
    assert "y" not in got
    assert "read as a track" in got.attrs["notes"]


def test_unit_names_stay_text(save):
    names = ["007", "7", "7.0", "<b>", "=1+1", "NA", "a,b", "nan", "é"]
    spikes = save("s.csv", {"unit": names, "t": np.arange(9) / 20}, "cp1252")
    trains = read_spikes(spikes)
    assert [trains[name].item() for name in names] == (np.arange(9) / 20).tolist()
    activations = save("a.csv", {"t": [0, 0.25, 0.5]} | {name: [1, 2, 3] for name in names})
    assert read(save("p.csv", POSITIONS), activations)["unit"].values.tolist() == names


def test_a_unit_with_no_spikes_is_kept(save):
    trains = read_spikes(save("s.csv", "unit,t\na,0.5\nsilent,\n"))
    assert {name: len(train) for name, train in trains.items()} == {"a": 1, "silent": 0}


def test_clusters_of_different_tetrodes_or_files_stay_apart(save):
    table = save("s.csv", "tetrode,cluster,t\n1,1,0.1\n2,1,0.2\n2,2,0.3\n")
    assert list(read_spikes(table)) == ["1/1", "2/1", "2/2"]
    positions, files = save("p.csv", POSITIONS), [save("a.csv", SPIKES), save("b.csv", SPIKES)]
    assert read(positions, files)["unit"].values.tolist() == ["a/2", "a/10", "b/2", "b/10"]
    with pytest.raises(InputError, match="Give each file once"):
        read(positions, [files[0], files[0]])


def test_a_table_longer_than_one_chunk_keeps_its_units(save):
    trains = read_spikes(save("s.csv", "unit,t\n" + "b,0.5\n" * 700_000 + "a,1.5\nb,2.5\n"))
    assert trains["a"].tolist() == [1.5]
    assert trains["b"].sum() == 350_002.5


@given(st.lists(st.floats(0, 1e4), min_size=1, max_size=20), st.sampled_from(sorted(WAYS)))
def test_any_times_survive_any_way_of_saving(tmp_path_factory, times, way):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    text = "unit,t\n" + "".join(f"1,{time:.4f}\n" for time in times)
    path.write_bytes(WAYS[way](text).encode())
    np.testing.assert_allclose(read_spikes(path)["1"], sorted(times), atol=5.1e-5, rtol=0)


def test_activations_keep_their_times_and_gaps_are_not_bridged(save):
    path = {"t": [0, 0.2, 5, 5.2], "x": [0, 20, 50, 70], "y": 0, "heading": [350, 10, 90, 90]}
    time = [0.1, 1.8, 3.5, 5.2, 6.9]
    got = read(
        save("p.csv", path), save("a.csv", {"t": time, "a": [-1, 2, None, 4, 5]}), time_unit="s"
    )
    np.testing.assert_array_equal(got["time"], time)
    np.testing.assert_array_equal(got["activity"][:, 0], [-1, 2, np.nan, 4, 5])
    np.testing.assert_allclose(got["x"], [10, np.nan, np.nan, 70, np.nan])
    assert np.cos(got["heading"][0]) == pytest.approx(1)  # between 350° and 10°
    assert "3 are untracked" in got.attrs["notes"]
