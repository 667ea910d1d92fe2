"""Which problems are small enough to enumerate."""

from graphseg.solve.core.features import Feature
from graphseg.solve.core.problem import Problem

SUPPORTS = (
    Feature.SET
    | Feature.PARTITION
    | Feature.SEEDS
    | Feature.DIRECTED
    | Feature.GROUPS
    | Feature.UNARY_TERMS
    | Feature.COUPLING
    | Feature.BLACK_BOX
    | Feature.INEQUALITIES
    | Feature.CONNECTIVITY
    | Feature.COUPLED_INEQUALITIES
    | Feature.PAIRS
    | Feature.MAXIMUM_OVER_PARTS
    | Feature.LABEL_LIMITS
)

# Sets are enumerated before anything else while their number times the atoms is at most this.
MAX_QUICK_CELLS = 2**20
# A cost of fewer atoms takes about as long as one of so many.
MIN_ATOMS_COUNTED = 8
MAX_FREE_NODES_OF_A_PARTITION = 14
# The recurrence takes a step for each label, each set, and each subset of that.
MAX_RECURRENCE_STEPS = 20_000_000
# With a coupling, every partition is listed.
MAX_COUPLED_PARTITIONS = 120_000


def can_enumerate(problem: Problem) -> bool:
    """Tell whether there are few enough solutions to try them all."""
    if not problem.is_set:
        return _can_enumerate_partitions(problem)
    n_free = int(problem.free.sum())
    return n_free <= problem.enumerate_up_to and not problem.canonical.has_function


def is_quick(problem: Problem) -> bool:
    """Tell whether enumeration is sure to be as fast as any other method's shortcut."""
    if not problem.is_set:
        return are_labels_alike(problem)  # otherwise one cut may solve it, as a Potts model
    n_sets = 2 ** int(problem.free.sum())
    n_atoms = max(len(problem.canonical.atoms), MIN_ATOMS_COUNTED)
    return bool(n_sets * n_atoms <= MAX_QUICK_CELLS)


def _can_enumerate_partitions(problem: Problem) -> bool:
    """Tell whether there is just one partition, or there are few enough to try them all."""
    if is_forced(problem):
        return True
    n_free = int(problem.free.sum())
    max_free = min(MAX_FREE_NODES_OF_A_PARTITION, problem.enumerate_up_to)
    if problem.canonical.has_function or n_free > max_free:
        return False
    if problem.coupling is None:
        n_steps: int = (problem.n_parts or 1) * 3**n_free
        return are_labels_alike(problem) or n_steps <= MAX_RECURRENCE_STEPS
    return not problem.is_opaque and _n_partitions(problem, n_free) <= MAX_COUPLED_PARTITIONS


def _n_partitions(problem: Problem, n_free: int) -> int:
    if not are_labels_alike(problem):
        return int((problem.n_parts or 1) ** n_free)
    # Stirling's numbers of the second kind. Each node joins one of k parts, or starts the k-th.
    into_k_parts = [1] + [0] * n_free
    for _ in range(n_free):
        for k in range(n_free, 0, -1):
            into_k_parts[k] = k * into_k_parts[k] + into_k_parts[k - 1]
        into_k_parts[0] = 0
    return into_k_parts[problem.n_parts] if problem.n_parts else sum(into_k_parts)


def is_forced(problem: Problem) -> bool:
    """Tell whether there is just one partition: one part, or only single nodes."""
    has_only_single_nodes = problem.n_parts == problem.graph.n_nodes and not problem.may_be_empty
    return problem.n_parts == 1 or (has_only_single_nodes and not problem.label_slacks)


def are_labels_alike(problem: Problem) -> bool:
    """Tell whether the labels can be permuted, since none has its own seeds, terms or limits."""
    return bool(problem.free.all()) and not (problem.unary.size or problem.label_slacks)
