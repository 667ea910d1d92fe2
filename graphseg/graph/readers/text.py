"""A file as pieces of text, and errors that name a line."""

import codecs
import gzip
import io
import itertools
import reprlib
import zlib
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path

from graphseg._errors import NeedsArgumentError
from graphseg.graph.core import MAX_EDGES, MAX_NODES

MAX_BYTES = 1 << 30
MAX_LINE = 1 << 24
PIECE = 1 << 20


def fault(line: int, cause: str, *remedies: tuple[str, object]) -> ValueError:
    """Return the error for a fault on a line, counted from 1, with the arguments that settle it."""
    return (NeedsArgumentError if remedies else ValueError)(f"line {line}: {cause}", *remedies)


def quoted(word: object) -> str:
    """Quote a piece of a file for a message, cut short if it is long."""
    return reprlib.repr(word)


def read_pieces(path: Path) -> Generator[bytes, None, None]:
    """Read a file a piece at a time, unpacking it if its name ends in .gz."""
    size, stored = 0, path.stat().st_size
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        try:
            while piece := file.read(PIECE):
                if max(size := size + len(piece), stored) > MAX_BYTES:
                    raise ValueError(f"a graph file may hold at most {MAX_BYTES >> 30} GiB")
                yield piece
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"broken gzip data: {error}") from error


def decoded(pieces: Iterable[bytes]) -> Iterator[str]:
    """Decode UTF-8, with or without a byte-order mark, and end every line with a line feed."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8-sig")(), True)
    line = 1
    for piece, following in itertools.pairwise(itertools.chain(pieces, [b""])):
        try:
            text = decoder.decode(piece, final=not following)
        except UnicodeDecodeError as error:
            line += error.object.count(b"\n", 0, error.start)
            raise fault(line, "this is not UTF-8 text; save the file with that encoding") from None
        if (zero := text.find("\0")) >= 0:
            raise fault(line + text.count("\n", 0, zero), "a zero byte; this is not UTF-8 text")
        line += text.count("\n")
        yield text if following or text.endswith("\n") else text + "\n"


def sizes(line: int, n_nodes: str, n_edges: str) -> tuple[int, int]:
    """Parse the sizes that a header claims, refusing them before any memory is taken."""
    for word, what, limit in (n_nodes, "nodes", MAX_NODES), (n_edges, "edges", MAX_EDGES):
        if not (word.isascii() and word.isdecimal()):
            raise fault(line, f"the number of {what} is {quoted(word)}, not a whole number")
        if float(word) > limit:
            raise fault(line, f"the header claims {quoted(word)} {what}; the limit is {limit:,}")
    return int(n_nodes), int(n_edges)
