from ._study import General as General
