"""Analyses of recordings. Each serves an agent's units and an animal's neurons alike."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
