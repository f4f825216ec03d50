"""`python -m tolman`."""

from tolman.cli import main

main()
