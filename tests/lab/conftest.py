import pytest

TINY = """
steps = 7680
seeds = 2

[world]
kind = "maze"
time_limit = 20
stride = 1
turn = 0.8
standoff = 0.1
start = { x = [0.5, 2], y = [0.5, 3.5] }
goals = [{ x = [3, 4], y = [0, 4], colour = "green" }]
walls = [
    { start = [0, 0], end = [4, 0] },
    { start = [4, 0], end = [4, 4] },
    { start = [4, 4], end = [0, 4] },
    { start = [0, 4], end = [0, 0] },
]
doors.gate = { start = [2.5, 0], end = [2.5, 2], colour = "red" }

[[senses]]
kind = "rays"
count = 4

[agent]
kind = "gru"
width = 32
branch_depth = 0

[learner]
kind = "ppo"
worlds = 8
horizon = 16
minibatches = 2
epochs = 2
learning_rate = 0.003

[checkpoints]
count = 3

[evaluation]
episodes = 6
greedy = true

[conditions.rare]
world.doors.gate.probability = 0.1
[conditions.common]
world.doors.gate.probability = 0.9
"""


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """An experiment file of 60 small updates."""
    path = tmp_path_factory.mktemp("experiment") / "tiny.toml"
    path.write_text(TINY)
    return path


@pytest.fixture(scope="session")
def tiny_jobs(tiny):
    """Makes the jobs of that experiment, with changes, enrolled in a folder."""
    from tolman.lab._folder import enrol
    from tolman.lab._job import jobs_of
    from tolman.studies import resolve

    def make(folder, **changes):
        experiment = resolve(tiny, changes)[1]
        folder.mkdir(exist_ok=True)
        enrol(folder, experiment)
        return jobs_of(experiment, folder, "tiny")

    return make


@pytest.fixture(scope="session")
def contents():
    """Reads everything that training leaves in an agents' folder, timings aside."""
    import safetensors.numpy

    from tolman.data import load_dataset

    readers = {
        ".csv": lambda path: path.read_text(),
        ".safetensors": lambda path: {
            name: array.tobytes() for name, array in safetensors.numpy.load_file(path).items()
        },
        ".nc": lambda path: {
            name: array.values.tobytes() for name, array in load_dataset(path).data_vars.items()
        },
    }

    def read(folder):
        files = [p for p in folder.rglob("*") if p.suffix in readers and "measures" not in p.parts]
        assert files
        return {str(path.relative_to(folder)): readers[path.suffix](path) for path in files}

    return read
