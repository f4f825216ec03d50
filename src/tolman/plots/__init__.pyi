from ._colours import MAP_COLOURS as MAP_COLOURS
from ._colours import condition_colours as condition_colours
from ._colours import on_paper as on_paper
from ._style import PAGE_WIDTH as PAGE_WIDTH
from ._style import letter as letter
from ._style import panels as panels
from ._style import render as render
from ._style import style as style
