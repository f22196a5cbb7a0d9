from .denoise import Signal as Signal
from .model import WiCG as WiCG
from .settings import Settings as Settings
