"""The claims K1 to K14. The paper gives few numbers, so the rules that judge them are ours."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from tolman.analysis import bootstrap_interval
from tolman.lab import Check, Claim, Measures, judge
from tolman.report import Finding

from ._settings import LEARNING, NO_LEARNING

Statistic = Callable[[Measures], float]


def _of(name: str, pooled: Callable[[np.ndarray], Any] = np.mean) -> Statistic:
    return lambda replicates: pooled(replicates[name])


def _worst(label: str, name: str, pooled: Callable[[np.ndarray], Any], **bounds: Any) -> Check:
    return Check(label, _of(name, pooled), resampled=False, **bounds)


def _mean(agents: Measures, condition: str, name: str = "path_length") -> float:
    return agents.of(condition).mean(name)


def _ratio(a: str, b: str, name: str = "path_length") -> Statistic:
    return lambda agents: np.divide(_mean(agents, a, name), _mean(agents, b, name))


def _excess(a: str, b: str, name: str = "path_length") -> Statistic:
    return lambda agents: _mean(agents, a, name) - _mean(agents, b, name)


def _longer(label: str, condition: str) -> Check:
    statistic = _excess(condition, LEARNING)
    return Check(f"The extra steps {label}", statistic, above=0, excludes_zero=True)


def _gain_left(agents: Measures) -> float:
    unlearned = _mean(agents, NO_LEARNING)
    left = unlearned - _mean(agents, LEARNING, "path_length_silenced")
    return np.divide(left, unlearned - _mean(agents, LEARNING))


_saved = _excess(NO_LEARNING, LEARNING)
_saved_nearby = _excess(NO_LEARNING, LEARNING, "path_length_nearest")
_saved_in_open = _excess("open-no-learning", "open")


def _least_saved_in_open(agents: Measures) -> float:
    low, _ = bootstrap_interval(lambda drawn: _saved_in_open(agents.take(drawn)), agents.conditions)
    return low


# fmt: off
OF_NETWORKS = (
    Claim("K1", "A K0 responds as its equation says.", [
        _worst("The largest error in its responses to an impulse and a step", "k0 error", np.max,
               below=1e-4),
    ]),
    Claim("K2", "At rest a KIII oscillates in the gamma band, without a period.", [
        Check("The largest autocorrelation of any layer, at 200 to 500 ms", _of("most echo chaos"),
              below=0.3),
        Check("The lowest of the layers' peaks, in Hz", _of("lowest peak chaos"), at_least=25),
        Check("The highest", _of("highest peak chaos"), at_most=60),
        Check("The least share of a layer's power in 20 to 60 Hz", _of("gamma chaos"), above=0.6),
        Check("The limit cycle's autocorrelation", _of("least echo limit-cycle"), above=0.9),
    ], paper="An aperiodic basal state"),
    Claim("K3", "That activity is chaotic.", [
        _worst("The lowest Lyapunov exponent of any network, per second", "lyapunov chaos", np.min,
               above=10),
        _worst("The limit cycle's furthest from 0", "lyapunov limit-cycle",
               lambda each: np.abs(each).max(), below=1),
        _worst("The fixed point's highest", "lyapunov fixed-point", np.max, below=-10),
    ], paper="Chaotic dynamics"),
    Claim("K4", "An input raises an amplitude pattern that tells it from others.", [
        Check("The share of 8 noisy inputs that are decoded", _of("decoded"), above=0.9),
        Check("The share with permuted labels", _of("decoded by chance"), below=0.25),
    ], paper="Amplitude-modulated patterns"),
    Claim("K5", "Reinforcement builds assemblies, and a steady input habituates.", [
        Check("The ratio of weights within a pattern to those between", _of("assembly"), above=5),
        _worst("The lowest Lyapunov exponent after learning", "lyapunov learned", np.min, above=0),
        Check("The share of amplitude lost in 10 cycles", _of("habituation"), above=0.25),
        _worst("The largest change of a weight without reinforcement", "unreinforced change",
               np.max, at_most=0),
        Check("The share lost without habituation", _of("loss without habituation"), below=0.1),
    ], paper="Hebbian learning and habituation"),
)

_PARTS = {
    "no-hebb": "without Hebbian learning",
    "no-habituation": "without habituation",
    "no-cortex": "without the cortex",
    "no-rest": "without the rest period",
    "no-noise": "without random moves",
}
_NO_CHAOS = {
    "limit-cycle": "with a limit cycle",
    "fixed-point": "with a fixed point",
    "no-k-sets": "with patterns straight from the senses",
}

OF_AGENTS = (
    Claim("K6", "Learning halves the path to far goals.", [
        Check("The path as a share of that without learning", _ratio(LEARNING, NO_LEARNING),
              at_most=0.6),
        Check("The success rate", partial(_mean, condition=LEARNING, name="success_rate"),
              at_least=0.9),
    ], paper="About a half", compares=[LEARNING, NO_LEARNING]),
    Claim("K7", "The gain is small near home, and there is none in an open arena.", [
        Check("The excess of steps saved on far goals over those on the nearest",
              lambda agents: _saved(agents) - _saved_nearby(agents), above=0),
        Check("The number saved in the open arena", _saved_in_open, below=1),
        Check("The low end of that number's interval", _least_saved_in_open, at_most=0,
              resampled=False),
    ], paper="“Relatively small”", compares=[LEARNING, NO_LEARNING, "open", "open-no-learning"]),
    Claim("K8", "What was learned matters: shuffling the stored fields lengthens the path.", [
        Check("The ratio of the shuffled path to the learned one",
              _ratio("shuffled-fields", LEARNING), at_least=1.3),
    ], compares=[LEARNING, "shuffled-fields"]),
    Claim("K9", "Reinforcement at random times fails.", [
        _longer("with random reinforcement", "random-reward"),
        Check("The ratio of its reinforcements to the true ones",
              _ratio("random-reward", LEARNING, "reinforcements"), at_least=0.8, at_most=1.25),
    ], compares=[LEARNING, "random-reward"]),
    Claim("K10", "Chaos helps.", [_longer(label, name) for name, label in _NO_CHAOS.items()],
          paper="Implied", compares=[LEARNING, *_NO_CHAOS]),
    Claim("K11", "Each part helps.", [_longer(label, name) for name, label in _PARTS.items()],
          paper="Implied", compares=[LEARNING, *_PARTS]),
    Claim("K13", "The moves come through the K-sets: silencing the hippocampus removes the gain.", [
        Check("The share of the saved steps that is left", _gain_left, at_most=0.25),
    ], compares=[LEARNING, NO_LEARNING]),
)

OF_ARENAS = (
    Claim("K12", "The gain holds in random arenas.", [
        Check("The path as a share of that without learning",
              lambda arenas: arenas["learned"].mean() / arenas["unlearned"].mean(), at_most=0.6),
        Check("The success rate", _of("success"), at_least=0.9),
    ]),
    Claim("K14", "Stepping round a recalled field cures goals near a trap, in random arenas.", [
        Check("The number of steps that it saves on such goals",
              lambda arenas: arenas["cured steps"].sum() / arenas["trapped goals"].sum(),
              above=0, excludes_zero=True),
        Check("The number that it adds on far goals",
              lambda arenas: (arenas["cured"] - arenas["learned"]).mean(), at_most=1),
    ]),
)
# fmt: on


def findings(networks: pd.DataFrame, agents: pd.DataFrame, arenas: pd.DataFrame) -> list[Finding]:
    """All claims, judged. Each table has a row for each replicate that is resampled."""
    judged = [
        *_judged(OF_NETWORKS, networks),
        *_judged(OF_AGENTS, agents),
        *_judged(OF_ARENAS, arenas),
    ]
    return sorted(judged, key=lambda finding: int(finding.id[1:]))


def _judged(claims: Sequence[Claim], table: pd.DataFrame) -> list[Finding]:
    everyone = Measures.from_table(table)

    def compared(claim: Claim) -> Measures:
        return everyone.take(np.isin(everyone.conditions, claim.compares) | (not claim.compares))

    return [judge(claim, compared(claim)) for claim in claims]
