from ._rays import Rays as Rays
from ._self_motion import SelfMotion as SelfMotion
