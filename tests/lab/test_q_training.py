import jax.numpy as jnp
import numpy as np
import pytest

import tolman
from tolman.lab import resources
from tolman.lab._arrays import load_tree
from tolman.lab._ledger import Ledger
from tolman.lab._training import train

EXPERIMENT = {
    "seeds": 1,
    "steps": 1000,
    "agent": {"kind": "q-network", "widths": [8], "norm": "batch"},
    "learner": {
        "kind": "dqn",
        "worlds": 2,
        "horizon": 25,
        "replay": 300,
        "learning_starts": 50,
        "target_every": 70,
        "final_epsilon": 0.1,
        "epsilon_steps": 1000,
    },
    "phases": [{"name": "late", "start": 800, "learner": {"frozen": ["hidden"]}}],
    "checkpoints": {"every": 2, "at": [16]},
}


class Killed(BaseException):
    pass


def test_dqn_resumes_exactly_and_a_phase_freezes_a_layer(tiny_jobs, tmp_path, contents):
    unbroken, broken = (tiny_jobs(tmp_path / name, **EXPERIMENT)[0] for name in "ab")
    train(unbroken)
    absorb = Ledger.absorb

    def dying(ledger, *arguments):
        if ledger.steps == 550:
            raise Killed
        return absorb(ledger, *arguments)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Ledger, "absorb", dying)
        train(broken)
    state = load_tree(broken.folder.state, broken.state_shapes(broken.stages[0]))
    assert broken.setup.learner.exploration(jnp.asarray(state.clock)) == pytest.approx(0.55)
    train(broken)
    assert contents(broken.folder.path) == contents(unbroken.folder.path)

    agent = tolman.lab.TrainedAgent(unbroken, unbroken.folder.ledger())
    first, before, after = (agent.brain(checkpoint).weights for checkpoint in (0, 1, -1))
    assert (first.hidden[0].norm.mean != before.hidden[0].norm.mean).any()
    np.testing.assert_array_equal(before.hidden[0].norm.mean, after.hidden[0].norm.mean)
    np.testing.assert_array_equal(before.hidden[0].sums.weight, after.hidden[0].sums.weight)
    (head,) = after.heads
    assert (before.heads[head].weight != after.heads[head].weight).any()
    assert resources(agent).neurons == 8 + len(after.heads[head].bias) + 1
