import numpy as np
import pytest

from tolman.data import InputError, read_implant


def implant(folder, text):
    path = folder / "utah.csv"
    path.write_text(text, encoding="utf-8")
    return read_implant(path)


@pytest.mark.parametrize(
    ("unit", "text"),
    [
        ("mm", "x_mm,y_mm\n12.5,-1.25\n-3,0\n"),
        ("mm", "My array\n\nId;Y (MM);X (MM);\na;-1,250;12,500;\n\nb;0;-3;\n"),
        ("mm", "x\ty\ncm\tmm\n1.25\t-1.25\n-0.3\t0\n"),
        ("mm", "hemisphere,x_mm,y_mm\nLeft,12.5,-1.25\nR,3,0\n"),
        ("degrees", "x [°],y [°]\n12.500,-1.250\n-3,0\n"),
        ("degrees", "eccentricity_deg,polar angle (rad)\n12.562345,-0.09966865\n3,3.14159265\n"),
    ],
)
def test_a_table_is_read_however_it_was_saved(tmp_path, unit, text):
    found = implant(tmp_path, text)
    assert (found.name, found.unit) == ("utah", unit)
    np.testing.assert_allclose([found.x, found.y], [[12.5, -3], [-1.25, 0]], atol=1e-6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n1,2\n", "`x` and `y`, whose unit is not clear"),
        ("x_mm,y_deg\n1,2\n", "whose unit is not clear"),
        ("1,2\n3,4\n", "starts with `1,2`. Give it the header"),
        ("x_mm,y_mm,x_deg,y_deg\n1,2,3,4\n", "more than once"),
        ("x_mm,y_mm,z_mm\n1,2,3\n", "flattened"),
        ("x_mm,y_mm\n1,2\n3,\n", "Line 3 .* lacks a position"),
        ("x_mm,y_mm\n1,2\n3,four\n", "Line 3 .* `four`"),
        ("x_mm,y_mm,hemisphere\n1,2,both\n", "Line 2 .* `both`"),
        ("id,x_mm,y_mm\na,1,2\nTotal,1,2\n", "Line 3 .* sums up"),
        ("x_mm,y_mm\n", "no rows"),
    ],
)
def test_a_faulty_table_gets_one_message(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        implant(tmp_path, text)
