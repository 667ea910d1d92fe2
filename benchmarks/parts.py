"""The command line and the clock that the image benchmarks share."""

import argparse
import time
from pathlib import Path

from threadpoolctl import threadpool_limits


def run(description, parts):
    """Call the chosen parts on one thread, each with the data folder and a slice of its photos."""
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder with bsds/, ecssd/ and horses/")
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; all by default")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="use every Nth photo")
    parser.add_argument("--images", type=int, metavar="N", help="use at most N photos of a set")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    chosen = slice(0, options.images and options.images * options.every, options.every)
    with threadpool_limits(1):
        for part in options.parts or parts:
            print(f"\n## {part}\n", flush=True)
            parts[part](options.data, chosen)


def seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start
