from ._study import Shortcut as Shortcut
