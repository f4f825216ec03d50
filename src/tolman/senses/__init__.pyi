from ._edges import Edges as Edges
from ._frame_stack import FrameStack as FrameStack
from ._phosphenes import Phosphenes as Phosphenes
from ._rays import Rays as Rays
from ._self_motion import SelfMotion as SelfMotion
from ._state import State as State
