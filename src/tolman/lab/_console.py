"""Where progress is printed."""

from rich.console import Console


def plain_console(quiet: bool = False) -> Console:
    """The standard error stream, on which users' text stays as it is."""
    return Console(
        stderr=True, quiet=quiet, markup=False, highlight=False, emoji=False, soft_wrap=True
    )
