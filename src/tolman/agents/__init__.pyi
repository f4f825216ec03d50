from ._gru import GRU as GRU
