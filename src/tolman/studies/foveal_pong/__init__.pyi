from ._study import FovealPong as FovealPong
