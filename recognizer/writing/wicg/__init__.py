"""WiCG, the published method for calligraphy. docs/wicg.md describes its ten steps."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
