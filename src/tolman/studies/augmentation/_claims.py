"""The claims: C15 tests the VAE, and C16 and C17 the paper's idea. It gives no numbers."""

import math
from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd

from tolman.analysis import mean_interval
from tolman.lab import FEWEST_AGENTS
from tolman.report import Finding, Verdict, readable

from ._settings import DETECTORS

LEAST_PSNR = 24.0

# The first lead is the claim's. The others are controls that no rule rests on.
_HELPS = {"": ("vae", "none"), "Blurred frames in their place": ("blur", "none")}
_ADDS = {
    "": ("both", "classical"),
    "VAE over classical": ("vae", "classical"),
    "Generated frames alone over real ones": ("generated", "none"),
}


def findings(scores: pd.DataFrame, quality: Mapping[str, np.ndarray]) -> list[Finding]:
    """The verdicts, from a row of scores for each agent."""
    helps, adds = [], []
    for letter, (key, name) in zip("abc", DETECTORS.items(), strict=True):
        helps.append(_beats(scores, f"C16{letter}", f"VAE frames help {name}.", key, _HELPS))
        text = f"They add to classical augmentation for {name}."
        adds.append(_beats(scores, f"C17{letter}", text, key, _ADDS))
    return [_resemblance(quality), _majority(helps), *helps, *adds]


def leads(scores: pd.DataFrame, detector: str, way: str, over: str) -> np.ndarray:
    """How far one condition's mAP is above another's, for each seed that has both."""
    own, other = (
        scores[scores["condition"] == f"{detector}-{each}"].set_index("seed")["map50"]
        for each in (way, over)
    )
    return (own - other).dropna().to_numpy(float)


def _resemblance(quality: Mapping[str, np.ndarray]) -> Finding:
    steps = quality["by_temperature"]
    holds = quality["generated"] >= LEAST_PSNR and (np.diff(steps) < 0).all()
    return Finding(
        id="C15",
        text="Generated frames resemble real ones.",
        paper="",
        rule=f"The PSNR of random variants of the validation frames is at least {LEAST_PSNR:g} dB, "
        "and that of samples falls as their temperature rises.",
        measured=float(quality["generated"]),
        interval=None,
        verdict="holds" if holds else "fails",
        note=f"At temperatures 0, 1 and 2: {', '.join(f'{step:.2f}' for step in steps)} dB. "
        f"The mean training frame: {quality['mean_frame']:.1f} dB. From the run's one VAE.",
    )


def _beats(
    scores: pd.DataFrame,
    id: str,
    text: str,
    detector: str,
    pairs: Mapping[str, tuple[str, str]],
) -> Finding:
    (_, (way, over)), *controls = pairs.items()
    paired = leads(scores, detector, way, over)
    low, high = map(float, mean_interval(paired)[1:3]) if len(paired) else (math.nan, math.nan)
    verdict: Verdict = "holds" if low > 0 else "fails" if high < 0 else "undecided"
    notes = ["The interval spans zero."] if verdict == "undecided" else []
    if len(paired) < FEWEST_AGENTS:
        notes = [f"Under {FEWEST_AGENTS} seeds have both conditions."]
    for label, pair in controls:
        if len(own := leads(scores, detector, *pair)):
            notes.append(f"{label}: {readable(own.mean())}.")
    return Finding(
        id=id,
        text=text,
        paper="",
        rule=f"The lead of {detector}-{way} over {detector}-{over} in test mAP is above 0, with a "
        "95% t interval, paired by seed, that excludes zero.",
        measured=paired.mean() if len(paired) else None,
        interval=None if math.isnan(low) else (low, high),
        verdict=verdict,
        note=" ".join(notes),
    )


def _majority(each: list[Finding]) -> Finding:
    counts = Counter(finding.verdict for finding in each)
    return Finding(
        id="C16",
        text="VAE frames help detection.",
        paper="",
        rule="The number of detectors that they help is at least 2 of 3.",
        measured=counts["holds"],
        interval=None,
        verdict="holds"
        if counts["holds"] >= 2
        else "fails"
        if counts["fails"] >= 2
        else "undecided",
        note=f"Undecided for {counts['undecided']} of them." if counts["undecided"] else "",
    )
