from ._dense import Dense as Dense
from ._gru import GRULayer as GRULayer
