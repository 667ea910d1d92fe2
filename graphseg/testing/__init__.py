"""Tools for checking theory: an exact oracle, counterexamples, and Hypothesis strategies."""

import importlib.util

import lazy_loader

# Only the strategies need Hypothesis, so they must not load with the rest.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
if importlib.util.find_spec("hypothesis") is None:  # let `import *` give the rest
    __all__ = sorted(set(__all__) - {"costs", "graphs", "subsets", "wide_weights"})
