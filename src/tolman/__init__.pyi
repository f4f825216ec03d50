from .data import InputError as InputError
from .data import recording as recording
from .lab import Run as Run
from .studies import analyse as analyse
from .studies import load as load
from .studies import run as run
from .studies import show as show
from .studies import watch as watch
