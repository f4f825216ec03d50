from ._catalogue import STUDIES as STUDIES
from ._commands import analyse as analyse
from ._commands import check as check
from ._commands import load as load
from ._commands import resolve as resolve
from ._commands import run as run
from ._commands import show as show
from ._commands import watch as watch
