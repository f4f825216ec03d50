"""The studies, by name. Each is imported when it is first asked for."""

import importlib
from collections.abc import Iterator, Mapping

from tolman.data import InputError, suggest
from tolman.lab import Study

from .general import General

_NAMES = ("shortcut", "foveal-pong", "hallway", "kiv", "cognitive-map", "augmentation")
"""`foveal-pong` is the class `FovealPong` of the package `foveal_pong`."""


class _Catalogue(Mapping[str, Study]):
    def __getitem__(self, name: str) -> Study:
        if name not in _NAMES:
            raise KeyError(name)
        package = importlib.import_module(f".{name.replace('-', '_')}", __package__)
        return getattr(package, name.title().replace("-", ""))()

    def __iter__(self) -> Iterator[str]:
        return iter(_NAMES)

    def __len__(self) -> int:
        return len(_NAMES)


STUDIES: Mapping[str, Study] = _Catalogue()


def find_study(name: object) -> Study:
    """The study of that name, or the general one for no name."""
    if not name:
        return General()
    if (key := str(name).lower()) not in STUDIES:
        raise InputError(f"There is no study `{name}`. {suggest(key, STUDIES)}")
    return STUDIES[key]
