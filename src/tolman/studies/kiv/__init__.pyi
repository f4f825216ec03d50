from ._study import Kiv as Kiv
