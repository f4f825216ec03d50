"""The command that enlarges a detection set."""

from pathlib import Path

import tolman

from ._experiments import Repeated, _assignments


def augment(
    dataset: Path,
    /,
    *,
    out: Path,
    rate: float = 1.0,
    format: str | None = None,
    seed: int = 0,
    steps: int | None = None,
    set: Repeated = None,
) -> None:
    """Enlarge a detection data set with a VAE's variants of its training images.

    Args:
        dataset: A COCO or YOLO set: its folder, its JSON or YAML file, or a ZIP archive.
        out: A new folder for the enlarged set.
        rate: Generated images for each real training image.
        format: The format to write, coco or yolo. By default, that of the input.
        seed: Decides all randomness.
        steps: The VAE's training steps. The default is 4000.
        set: Change another setting of the VAE, as in vae.crop=128. May be repeated.
    """
    changes = _assignments(set)
    print(
        tolman.augment(dataset, out, rate=rate, format=format, seed=seed, steps=steps, set=changes)
    )
