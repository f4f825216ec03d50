"""Numba kernels that XLA calls on a CPU. Importing them compiles them, or loads their cache."""
