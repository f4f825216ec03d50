import pandas as pd

from tolman.studies.general._comparison import in_words


def test_the_answer_gives_the_score_just_before_each_phase():
    rows = [("a", 0, 0.0), ("a", 90, 1.0), ("a", 200, 0.2), ("b", 0, 0.2), ("b", 90, 0.6)]
    scores = pd.DataFrame([*rows, ("b", 200, 0.4)], columns=["agent", "steps", "success_rate"])
    phases = {"reversal": {"a": 100, "b": 100}, "rest": {"b": 95}}
    assert in_words(scores.assign(condition="c", probe=""), "success_rate", phases) == (
        "Trained agents succeeded in 30% of episodes, against 10% before training. Just before "
        "“reversal”, the mean over agents was 80%. Just before “rest”, the mean over agents was "
        "60%."
    )
