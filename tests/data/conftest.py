import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def save(tmp_path):
    """Write text, or a table given by its columns, to a file of that name."""

    def write(name, content, encoding="utf-8"):
        text = content if isinstance(content, str) else pd.DataFrame(content).to_csv(index=False)
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


@pytest.fixture
def walk():
    """A minute at 10 Hz around a circle 80 cm wide."""
    t = np.arange(600) / 10
    return {"t": t, "x": 40 * np.cos(t), "y": 40 * np.sin(t)}
