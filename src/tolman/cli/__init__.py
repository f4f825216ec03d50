"""The command line: argument parsing and printing, nothing else."""

from ._main import main as main
