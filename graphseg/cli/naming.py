"""From the paths on the command line to one task an image, with outputs that no other shares."""

import collections
import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import attrs
from PIL import Image

from graphseg.cli.encoding import check_suffix
from graphseg.cli.writing import Identity, check_outputs, identities
from graphseg.image.reading import nifti

# Pillow registers these suffixes, but they are seldom pictures, or it cannot decode them.
_NOT_IMAGES = {".bufr", ".eps", ".grib", ".h5", ".hdf", ".mpeg", ".mpg", ".pdf", ".ps"}
_OTHER_IMAGES = {".avif", ".heic", ".heif", ".hif", ".btf", ".tf8", ".lsm", *nifti.SUFFIXES}
# The outputs that show a mask or labels, and so must agree with them.
DRAWINGS = ("cutout", "overlay")


@attrs.frozen
class Task:
    """An image and its outputs by name.

    In a folder, an output's name is ours to choose. It ends in .png, or in .tif for what a PNG
    cannot hold, which is known only once the image is read. The labels of a NIfTI file are NIfTI.
    `spared` holds the inputs that have such a name. `is_single` says that the user named this image
    and no other.
    """

    source: Path
    outputs: Mapping[str, Path]
    in_folder: bool
    spared: frozenset[Identity] = frozenset()
    is_single: bool = False

    def candidates(self, name: str) -> list[Path]:
        """Return the paths that an output may be written to."""
        return self._kinds(self.outputs[name], name) if self.in_folder else [self.outputs[name]]

    def masks(self) -> list[Path]:
        """Return where, in a folder, the mask or labels may lie that the drawings are beside."""
        if "output" in self.outputs:
            return self.candidates("output")
        paths = (
            path.with_name(path.name.removesuffix(f"-{name}.png") + ".png")
            for name, path in self.outputs.items()
        )
        return [kind for path in dict.fromkeys(paths) for kind in self._kinds(path, "output")]

    def drawings_beside(self, mask: Path) -> Iterator[Path]:
        """Yield the cut-outs and overlays that lie beside a mask."""
        names = (f"{_stem(mask).name}-{name}{end}" for name in DRAWINGS for end in (".png", ".tif"))
        return filter(Path.exists, map(mask.with_name, names))

    def _kinds(self, path: Path, name: str) -> list[Path]:
        for suffix in nifti.SUFFIXES if name == "output" else ():
            if self.source.name.lower().endswith(suffix):
                return [path.with_name(path.stem + suffix)]
        return [path, path.with_suffix(".tif")]


def plan(
    inputs: Sequence[Path], places: Mapping[str, str], others: Sequence[Path]
) -> tuple[list[Task], list[Path]]:
    """Return the tasks and the files passed over; refuse to overwrite `inputs` or `others`."""
    paths = {name: Path(place).absolute() for name, place in places.items()}
    is_one_image = len(inputs) == 1 and not inputs[0].is_dir()
    files = [name for name, place in places.items() if not _is_folder(place, is_one_image)]
    passed_over: list[Path] = []
    if not files:
        inputs = [Path(os.path.normpath(path.absolute())) for path in inputs]
        images, passed_over = _search(inputs, {folder.resolve() for folder in paths.values()})
        root = os.path.commonpath([path if path.is_dir() else path.parent for path in inputs])
        tasks = list(_tasks(images, root, paths))
    elif not is_one_image:
        raise ValueError(f"{places[files[0]]}: with several images, an output must be a folder")
    elif len(files) < len(places):
        raise ValueError("the outputs must be all files or all folders")
    else:
        tasks = [Task(inputs[0].absolute(), paths, in_folder=False)]
    outputs = [task.candidates(name)[0] for task in tasks for name in task.outputs]
    sources = identities([*others, *(task.source for task in tasks)])
    check_outputs(outputs, sources)
    for name in files:
        check_suffix(paths[name], name)
    tasks = [
        attrs.evolve(task, spared=sources & _existing(task), is_single=is_one_image)
        for task in tasks
    ]
    return tasks, passed_over


def _existing(task: Task) -> frozenset[Identity]:
    return identities(path for name in task.outputs for path in task.candidates(name))


def _is_folder(place: str, is_one_image: bool) -> bool:
    path = Path(place)
    if path.exists():
        return path.is_dir()
    if place.endswith(("/", os.sep)) or not path.suffix:
        return True
    return not is_one_image and not is_image(path)


def _tasks(sources: Sequence[Path], root: str, folders: Mapping[str, Path]) -> Iterator[Task]:
    """Name each output after its image, keeping the folders below `root`."""
    stems = collections.Counter(_key(_stem(source)) for source in sources)
    taken: set[str] = set()
    for source in sources:
        base = _stem(source) if stems[_key(_stem(source))] == 1 else source
        for copy in itertools.count(1):
            stem = f"{base.relative_to(root)}{'' if copy == 1 else f'-{copy}'}"
            outputs = {
                name: folder / (f"{stem}.png" if name == "output" else f"{stem}-{name}.png")
                for name, folder in folders.items()
            }
            if taken.isdisjoint(keys := [_key(path) for path in outputs.values()]):
                break
        taken.update(keys)
        yield Task(source, outputs, in_folder=True)


def _key(path: Path) -> str:
    return str(path).casefold()  # many file systems ignore case


def _stem(path: Path) -> Path:
    return (path.with_suffix("") if path.suffix.lower() == ".gz" else path).with_suffix("")


def is_image(path: Path) -> bool:
    """Tell whether a file is named as an image is."""
    suffixes = Image.registered_extensions().keys() - _NOT_IMAGES | _OTHER_IMAGES
    return path.name.lower().endswith(tuple(suffixes)) and not path.name.startswith(".")


def _search(inputs: Sequence[Path], outputs: set[Path]) -> tuple[list[Path], list[Path]]:
    """Return the files named and the images in the folders named, then all else in those."""
    images, others = [], []
    for path in inputs:
        if not path.is_dir():
            images.append(path)
            continue
        if path.resolve() in outputs:
            raise ValueError(
                f"{path}: outputs need a folder of their own, or they would become inputs"
            )
        entries = sorted(_entries(path, outputs))
        found = [entry for entry in entries if is_image(entry) and not entry.is_dir()]
        if not found:
            raise ValueError(
                f"{path}: there are no images in this folder; {len(entries)} passed over"
            )
        images += found
        others += entries
    return list(dict.fromkeys(images)), sorted(set(others) - set(images))


def _entries(folder: Path, outputs: set[Path]) -> Iterator[Path]:
    """Yield the files at any depth, and the hidden or linked folders, which are not entered."""
    for entry in folder.iterdir():
        if entry.is_dir() and entry.resolve() in outputs:
            continue
        if entry.is_dir() and not entry.is_symlink() and not entry.name.startswith("."):
            yield from _entries(entry, outputs)
        else:
            yield entry
