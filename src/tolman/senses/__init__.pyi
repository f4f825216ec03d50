from ._rays import Rays as Rays
