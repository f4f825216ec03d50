from ._augment import Augmented as Augmented
from ._augment import augment as augment
from ._generator import VAE as VAE
from ._generator import Generator as Generator
from ._generator import Variant as Variant
from ._study import Augmentation as Augmentation
