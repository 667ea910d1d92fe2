"""Whether anybody would see a line of progress."""

import sys


def is_watched() -> bool:
    """Tell whether standard error is a terminal or a Jupyter notebook, and not a file or a pipe."""
    is_notebook = type(sys.stderr).__module__.startswith("ipykernel.")
    return is_notebook or bool(sys.stderr and sys.stderr.isatty())
