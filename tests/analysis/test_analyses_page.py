import re
from pathlib import Path

import numpy as np
import pytest

PAGE = Path(__file__).parents[2] / "docs" / "analyses.md"


@pytest.mark.thorough
def test_the_examples_run_and_find_what_was_planted():
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.S)), names)
    assert (names["went_left"] == (np.arange(40) % 2 == 0)).all()
    assert names["scores"]["left", "right"] > names["score"]
    assert names["position"].score < names["position"].chance / 5
    assert names["choice"].accuracy[0] == 1
    assert names["choice"].accuracy.loc[14:].mean() < 0.6
