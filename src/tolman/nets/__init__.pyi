from ._canny import canny as canny
from ._dense import Dense as Dense
from ._gru import GRULayer as GRULayer
from ._lstm import LSTMLayer as LSTMLayer
from ._lstm import LSTMState as LSTMState
from ._rnn import RNNLayer as RNNLayer
