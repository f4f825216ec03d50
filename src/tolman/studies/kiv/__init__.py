"""The KIV of Kozma and Ankaraju: a chaotic brain that learns to navigate."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
