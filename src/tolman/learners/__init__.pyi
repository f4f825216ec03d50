from ._losses import surrogate_loss as surrogate_loss
from ._losses import value_loss as value_loss
from ._ppo import PPO as PPO
from ._returns import advantages as advantages
from ._returns import scale_rewards as scale_rewards
