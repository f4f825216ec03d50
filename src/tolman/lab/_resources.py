"""What a trained agent's decisions cost."""

from tolman.core import Resources, count_resources

from ._agent import TrainedAgent


def resources(agent: TrainedAgent) -> Resources:
    """The agent's neurons, synapses and FLOPs a decision. See `tolman.core.count_resources`."""
    agent.brain()  # Counting runs the agent's code, so it needs the same trust.
    setup = agent.stage().setup
    return count_resources(setup.environment(), setup.agent)
