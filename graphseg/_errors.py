"""The errors that several layers raise."""

from collections.abc import Callable


class NeedsArgumentError(ValueError):
    """Input that an argument would settle.

    Parameters
    ----------
    cause : str
    *remedies : (str, object)
        Keywords with their values, any one of which would do. `...` is a value to be chosen.

    Examples
    --------
    >>> print(NeedsArgumentError("two columns hold numbers", ("weight", ...), ("weight", None)))
    two columns hold numbers; say weight= or weight=None
    """

    def __str__(self) -> str:
        return self.worded(lambda name, value: f"{name}={'' if value is ... else repr(value)}")

    def worded(self, spell: Callable[[str, object], str]) -> str:
        """Return the message, with each remedy as `spell` writes it."""
        cause, *remedies = self.args
        return f"{cause}; say {' or '.join(spell(*remedy) for remedy in remedies)}"


def located(error: Exception, place: object) -> ValueError:
    """Return an error with a file or line before its cause, and with its remedies kept."""
    if isinstance(error, NeedsArgumentError):
        return NeedsArgumentError(f"{place}: {error.args[0]}", *error.args[1:])
    return ValueError(f"{place}: {str(error) or type(error).__name__}")


class InfeasibleError(ValueError):
    """No set or partition with a finite cost meets the constraints, or none was found.

    Parameters
    ----------
    message : str
        It starts with "no set meets" if that was proved, and otherwise with "no set was found".
    is_proved : bool
        Whether there is certainly no solution. It is kept as an attribute.
    """

    def __init__(self, message: str, is_proved: bool = False) -> None:
        """Store the message and what is known."""
        super().__init__(message)
        self.is_proved = is_proved
