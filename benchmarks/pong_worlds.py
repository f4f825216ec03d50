"""Steps a second of CPU time in the two Pongs, with a periphery and a fovea, and in ale-py."""

import time

import ale_py
import jax
import jax.random as jr
import numpy as np

from tolman.core import Action, Environment, Observation, Situation
from tolman.senses import Fovea, Periphery
from tolman.worlds import Atari, Pong


def bare_emulator(steps: int) -> float:
    """Random play on one emulator, reading nothing."""
    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
    ale = ale_py.ALEInterface()
    ale.setFloat("repeat_action_probability", 0.0)
    ale.setInt("frame_skip", 4)
    ale.loadROM(str(ale_py.roms.get_rom_path("pong")))
    buttons, started = ale.getMinimalActionSet(), time.process_time()
    for action in np.random.default_rng(0).integers(6, size=steps):
        ale.act(buttons[action])
        if ale.game_over():
            ale.reset_game()
    return steps / (time.process_time() - started)


def with_views(world: Atari | Pong, games: int, steps: int) -> float:
    """Random play with restarts, keeping every view."""
    environment = Environment(world, (Periphery(), Fovea()))

    def step(situation: Situation, now: tuple[Action, jax.Array]) -> tuple[Situation, Observation]:
        actions, key = now
        after = environment.step(situation, actions, key)
        situation = environment.reset(key, games, after.reached, after.finished)
        return situation, environment.observe(situation)

    run = jax.jit(lambda situation, script: jax.lax.scan(step, situation, script))
    random, heads = np.random.default_rng(0), environment.actions().items()
    actions = {name: random.integers(head.count, size=(steps, games)) for name, head in heads}
    script = actions, jr.split(jr.key(0), steps)
    situation = jax.jit(lambda: environment.reset(jr.key(0), games))()
    situation, _ = jax.block_until_ready(run(situation, script))
    started = time.process_time()
    jax.block_until_ready(run(situation, script))
    return games * steps / (time.process_time() - started)


if __name__ == "__main__":
    print(f"bare emulator {bare_emulator(3000):12,.0f}")
    print(f"atari         {with_views(Atari(), 100, 40):12,.0f}")
    print(f"pong          {with_views(Pong(), 128, 1000):12,.0f}")
