"""Place, grid, border, head-direction and speed cells, in an agent or an animal."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
