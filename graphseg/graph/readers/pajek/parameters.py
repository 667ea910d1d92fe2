"""The pairs of a name and a value, such as `c Red`, that may end a vertex's or a link's row."""

import re

from graphseg.graph.readers.counted import unexpected
from graphseg.graph.readers.numbers import is_amount
from graphseg.graph.readers.text import fault, quoted

# A time set, such as [1-5,7] or [3-*], or its first word.
_is_time_set = re.compile(r"\[[0-9][0-9*,-]*\]?").fullmatch


def refuse_time_sets(line: int, words: list[str]) -> None:
    """Refuse a vertex or a link that is there only for some time."""
    for word in filter(_is_time_set, words):
        cause = f"{quoted(word)} makes this a temporal network, which lists changes to a graph"
        raise fault(line, f"{cause}; export one time slice")


def parameters(line: int, words: list[str], drawing: set[str]) -> dict[str, str]:
    """Return the parameters by name, less those that only say how to draw."""
    names, values = words[::2], words[1::2]
    if len(names) > len(values) or any(map(is_amount, names)):
        raise unexpected(line, "pairs of a name and a value", words)
    pairs = zip(names, values, strict=True)
    return {name: value for name, value in pairs if name.lower() not in drawing}
