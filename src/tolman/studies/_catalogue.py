"""The studies, by name."""

from tolman.data import InputError, suggest
from tolman.lab import Study

from .general import General
from .shortcut import Shortcut

STUDIES: dict[str, Study] = {study.name: study for study in (Shortcut(),)}


def find_study(name: object) -> Study:
    """The study of that name, or the general one for no name."""
    if not name:
        return General()
    if (key := str(name).lower()) not in STUDIES:
        raise InputError(f"There is no study `{name}`. {suggest(key, STUDIES)}")
    return STUDIES[key]
