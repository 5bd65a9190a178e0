"""Bayesian Cox models with pathway-guided variable selection."""

import lazy_loader

from pymc_coxmrf.io.caches import move_unwritable_caches as _move_unwritable_caches

_move_unwritable_caches()

# The public names are listed in __init__.pyi, and imported on first use because PyMC takes seconds to load.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
