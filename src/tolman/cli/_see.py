"""The command that shows a picture through visual senses."""

from pathlib import Path

import tolman

from ._experiments import Repeated, _assignments


def see(
    file: Path,
    /,
    *,
    sense: Repeated = None,
    experiment: str | None = None,
    condition: str | None = None,
    set: Repeated = None,
    pixels: int | None = None,
    out: Path | None = None,
) -> None:
    """Show a picture or a video through a chain of visual senses, side by side.

    Args:
        file: The picture or video.
        sense: The next sense of the chain: edges, phosphenes, cortical-phosphenes or your own. May
            be repeated. By default, edges and then phosphenes.
        experiment: Take the chain from this experiment file or study, with the file in place of
            its camera.
        condition: The experiment's condition. By default, its last.
        set: Change a sense's setting, as in phosphenes.resolution=26. May be repeated.
        pixels: Scale the file's shorter side to this. By default 480, or the experiment's camera's.
        out: The PNG, GIF or MP4 to write. By default, NAME-seen in the working directory.
    """
    seen = tolman.see(
        file,
        senses=sense or (),
        experiment=experiment,
        condition=condition,
        set=_assignments(set),
        pixels=pixels,
        out=out,
    )
    print(seen)
