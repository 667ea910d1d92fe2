"""The `graphseg` command."""

import argparse
import contextlib
import io
import sys
from collections.abc import Iterator, Sequence
from importlib.metadata import version

from graphseg.cli import graphs, images, proofs
from graphseg.cli.messages import EXPECTED, describe, report


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line.

    Parameters
    ----------
    arguments : sequence of str, optional
        By default, those of the process.

    Returns
    -------
    int
        The exit status: 0 if all went well, and 1 if anything was refused.

    Examples
    --------
    >>> main(["maxflow", "no-such-file.max"])
    1
    """
    parser = argparse.ArgumentParser(prog="graphseg", description="Cut graphs and images.")
    parser.add_argument("--version", action="version", version=version("graphseg"))
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary, configure in (
        ("figure", "separate a photo's figure from its ground", images.configure_figure),
        ("segment", "divide an image or volume into segments", images.configure_segment),
        ("partition", "divide a graph into clusters", graphs.configure_partition),
        ("maxflow", "print the value of a maximum flow", graphs.configure_maxflow),
        ("verify", "check the proof in a saved result", proofs.configure_verify),
    ):
        configure(commands.add_parser(name, help=summary, description=f"{summary.capitalize()}."))
    options = parser.parse_args(arguments)
    try:
        with _whole_stdout():
            status: int = options.run(options)
    except BrokenPipeError:  # the reader, such as `head`, has left
        return 141
    except EXPECTED as error:
        report(describe(error))
        return 1
    except KeyboardInterrupt:
        report("interrupted")
        return 130
    return status


@contextlib.contextmanager
def _whole_stdout() -> Iterator[None]:
    """Give standard output a buffer of our own, so that all is written or an error is raised.

    Under `python -u` it has none, and a write may stop short in silence.
    """
    try:
        descriptor = sys.stdout.fileno()
    except (AttributeError, io.UnsupportedOperation):  # it is closed, or collected in memory
        yield
        return
    with (
        open(descriptor, "w", encoding="utf-8", closefd=False) as stream,
        contextlib.redirect_stdout(stream),
    ):
        yield
