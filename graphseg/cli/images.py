"""The options of `graphseg figure` and `graphseg segment`."""

import argparse
from pathlib import Path
from typing import Any

import attrs

from graphseg.cli.messages import count, count_or_all


def configure_figure(parser: argparse.ArgumentParser) -> None:
    """Add the options of `graphseg figure`."""
    add = _add_outputs(parser, "the mask, with the figure in white")
    add("--cutout", metavar="PATH", help="the figure alone, on a transparent ground")
    add("--sheet", metavar="PATH", help="a contact sheet of all hypotheses, with their scores")
    add = _add_method(parser, "Superpixel Cut (2016)")
    add(
        "--hypothesis",
        type=count,
        default=1,
        metavar="N",
        help="write the sheet's Nth (default: 1)",
    )
    add(
        "--n-hypotheses", type=count, default=10, metavar="N", help="how many to make (default: 10)"
    )
    add(
        "--foreground",
        type=Path,
        metavar="IMAGE",
        help="strokes on the figure: on black, or on a transparent layer",
    )
    add("--background", type=Path, metavar="IMAGE", help="strokes on the ground, likewise")
    add("--previous", type=Path, metavar="IMAGE", help="a mask for the strokes to correct")
    add(
        "--box",
        type=int,
        nargs=4,
        metavar=("TOP", "LEFT", "BOTTOM", "RIGHT"),
        help="the figure lies within these pixels",
    )
    _add_model(
        add,
        type=_model,
        help="dinov2 (more accurate; downloads 88 MB once), or a file that you fitted",
    )
    _add_inputs(parser)
    parser.set_defaults(run=_run, command="figure")


def configure_segment(parser: argparse.ArgumentParser) -> None:
    """Add the options of `graphseg segment`."""
    _add_outputs(parser, "the labels, 1..k or the markers' own, with 0 for no data")
    add = _add_method(parser, "SAS (2012), which needs -k")
    add(
        "-k",
        "--n-segments",
        type=count,
        metavar="K",
        help="the number of segments (default: chosen for each image)",
    )
    add(
        "--markers",
        type=Path,
        metavar="IMAGE",
        help="labels to spread: a label image with 0 for unmarked, or strokes on a clear layer",
    )
    add(
        "--spacing",
        type=_sides,
        metavar="Z,Y,X",
        help="a pixel's size along each axis (default: what the file declares)",
    )
    _add_model(
        add,
        type=str.lower,
        choices=["photo", "scan", "dinov2"],
        help="default: photo for colour, else scan; dinov2 is better on photos, and takes 88 MB",
    )
    _add_inputs(parser)
    parser.set_defaults(run=_run, command="segment")


def _add_outputs(parser: argparse.ArgumentParser, result: str) -> Any:
    add = parser.add_argument_group(
        "outputs", "Each is a file for one image, or a folder."
    ).add_argument
    add("-o", "--output", metavar="PATH", help=f"{result}; .png, .tif or .nii")
    add("--overlay", metavar="PATH", help="the result drawn over the image")
    return add


def _add_method(parser: argparse.ArgumentParser, paper: str) -> Any:
    add = parser.add_argument_group("method").add_argument
    add("--method", choices=["default", "paper"], default="default", help=f"paper is {paper}")
    return add


def _add_model(add: Any, **model: Any) -> None:
    add("--features", type=Path, metavar="NPY", help="your own features, per pixel or per patch")
    add("--model", **model)
    add("--weights", type=Path, metavar="FOLDER", help="DINOv2's weights, in place of a download")


def _add_inputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", type=Path, nargs="+", metavar="IMAGE", help="files, or folders to search"
    )
    add = parser.add_argument_group("reading the images").add_argument
    add("--mask", type=Path, metavar="IMAGE", help="black where there is no data")
    add("--no-data", type=float, metavar="VALUE", help="the value that marks no data, such as nan")
    add("--bands", action="store_true", help="a TIFF stack's planes are bands, not a volume")
    add(
        "--channel-axis",
        type=_axis,
        default="auto",
        metavar="AXIS",
        help="where the tags don't say: the axis of bands, or none for a grey volume",
    )
    add("--index", type=int, metavar="N", help="which image, from 0, of a file that holds several")
    add = parser.add_argument_group("many images").add_argument
    add(
        "-j",
        "--jobs",
        type=count_or_all,
        default=1,
        metavar="N",
        help="images at a time; -1 for one a core (default: 1)",
    )
    add("--scheduler", metavar="ADDRESS", help="run on a Dask cluster that sees the same files")
    add(
        "--overwrite",
        action="store_true",
        help="redo finished outputs, and replace edited or marked ones and other files",
    )
    add("-q", "--quiet", action="store_true", help="print errors only")


def _sides(word: str) -> tuple[float, ...]:
    try:
        return tuple(map(float, word.split(",")))
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected sizes such as 5,1,1, not {word!r}") from None


def _model(word: str) -> str | Path:
    return word.lower() if word.lower() == "dinov2" else Path(word)


def _axis(word: str) -> int | str | None:
    if word.lower() in ("auto", "none"):
        return {"auto": "auto"}.get(word.lower())
    if not word.removeprefix("-").isdecimal():
        raise argparse.ArgumentTypeError(f"expected an axis such as -1, or none, not {word!r}")
    return int(word)


def _run(options: argparse.Namespace) -> int:
    # Imported here, so that --help and the graph commands don't wait for the image libraries.
    from graphseg.cli.batch import run_batch
    from graphseg.cli.methods import Figure, Segment
    from graphseg.cli.naming import plan

    kind = Figure if options.command == "figure" else Segment
    method = kind(**{name: getattr(options, name) for name in attrs.fields_dict(kind)})
    places = {name: place for name in kind.OUTPUTS if (place := getattr(options, name))}
    if not places:
        raise ValueError("there is nothing to write; name an output, as in -o result.png")
    tasks, passed_over = plan(options.inputs, places, method.files())
    if options.scheduler is None:
        method.prepare()
    return run_batch(
        method,
        tasks,
        passed_over,
        jobs=options.jobs,
        scheduler=options.scheduler,
        overwrite=options.overwrite,
        quiet=options.quiet,
    )
