from ._study import Hallway as Hallway
