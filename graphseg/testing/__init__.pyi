from .counterexamples import Verdict as Verdict
from .counterexamples import find_counterexample as find_counterexample
from .oracle import brute_force as brute_force
from .oracle import exact_value as exact_value
from .strategies import costs as costs
from .strategies import graphs as graphs
from .strategies import subsets as subsets
from .strategies import wide_weights as wide_weights
