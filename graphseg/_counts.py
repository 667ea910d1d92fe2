"""Counts: the check of one that a caller gives, and the wording of one in a message."""

from numbers import Integral


def check_count(count: object, name: str) -> None:
    """Refuse anything but a positive whole number."""
    if not isinstance(count, Integral) or isinstance(count, bool) or int(count) < 1:
        raise ValueError(f"{name} must be a positive integer, not {count!r}")


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, in the singular or the plural."""
    ending = "" if count == 1 else "es" if noun.endswith("ch") else "s"
    return f"{count:,} {noun}{ending}"
