from ._features import Door as Door
from ._features import Goal as Goal
from ._features import Region as Region
from ._features import Wall as Wall
from ._maze import Maze as Maze
from ._maze import MazeState as MazeState
