"""What `figure` and `segment` make of one image file.

The heavy imports are inside `make`, so that a batch starts its workers without waiting for them.
"""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import ClassVar, TypeAlias

import attrs
import numpy as np

import graphseg as gs
from graphseg._arrays import Array, Mask
from graphseg.image.picture import Picture
from graphseg.image.reading import read_picture


def _absolute(path: Path | None) -> Path | None:
    return path and path.absolute()  # workers may start in another folder


@attrs.frozen(kw_only=True)
class _Method:
    """The options that decide a result. Each field is the command-line option of its name."""

    method: str
    mask: Path | None = attrs.field(converter=_absolute)
    no_data: float | None
    bands: bool

    def files(self) -> list[Path]:
        """Return the files that are read beside the image."""
        return [value for value in attrs.astuple(self) if isinstance(value, Path)]

    def _read(self, path: Path) -> Picture:
        mask = _marked(self.mask)
        return read_picture(path, mask=mask, no_data=self.no_data, planes_are_bands=self.bands)


@attrs.frozen(kw_only=True)
class Figure(_Method):
    """A request for figures."""

    OUTPUTS: ClassVar = ("output", "overlay", "cutout", "sheet")

    hypothesis: int
    n_hypotheses: int
    foreground: Path | None = attrs.field(converter=_absolute)
    background: Path | None = attrs.field(converter=_absolute)
    box: tuple[int, int, int, int] | None = attrs.field(converter=attrs.converters.optional(tuple))
    features: Path | None = attrs.field(converter=_absolute)
    model: Path | None = attrs.field(converter=_absolute)

    def __attrs_post_init__(self) -> None:
        if self.method == "paper" and (
            self.foreground or self.background or self.box or self.features
        ):
            raise ValueError("--method paper takes no strokes, box or features; the default does")

    def make(self, path: Path, outputs: Collection[str]) -> dict[str, Array]:
        """Return the outputs of these names for an image."""
        from graphseg.image import drawing
        from graphseg.image.models import load_model

        picture = self._read(path)
        model = None if self.model is None else load_model(self.model)
        n_hypotheses = max(self.n_hypotheses, self.hypothesis)
        if self.method == "paper":
            hypotheses = gs.superpixel_cut(picture, n_hypotheses=n_hypotheses, model=model)
        else:
            hypotheses = gs.figure_ground(
                picture,
                n_hypotheses=n_hypotheses,
                foreground=_marked(self.foreground),
                background=_marked(self.background),
                box=self.box,
                features=_features(self.features),
                model=model,
            )
        if self.hypothesis > len(hypotheses):
            raise ValueError(f"there is no hypothesis {self.hypothesis}, only {len(hypotheses)}")
        mask = hypotheses[self.hypothesis - 1].mask
        makers: dict[str, Callable[[], Array]] = {
            "output": lambda: mask * np.uint8(255),
            "overlay": lambda: drawing.overlay(picture, mask),
            "cutout": lambda: drawing.cut_out(picture.unstretched(), mask),
            "sheet": lambda: drawing.contact_sheet(picture, hypotheses),
        }
        return {name: makers[name]() for name in outputs}


@attrs.frozen(kw_only=True)
class Segment(_Method):
    """A request for segments."""

    OUTPUTS: ClassVar = ("output", "overlay")

    n_segments: int | None

    def __attrs_post_init__(self) -> None:
        if self.method == "paper" and self.n_segments is None:
            raise ValueError("--method paper needs -k, the number of segments")

    def make(self, path: Path, outputs: Collection[str]) -> dict[str, Array]:
        """Return the outputs of these names for an image."""
        from graphseg.image import drawing

        picture = self._read(path)
        if self.method == "paper" and self.n_segments:
            labels = gs.sas(picture, self.n_segments)
        else:
            labels = gs.segment(picture, self.n_segments)
        makers: dict[str, Callable[[], Array]] = {
            "output": lambda: labels.astype(np.min_scalar_type(labels.max())),
            "overlay": lambda: drawing.overlay(picture, labels),
        }
        return {name: makers[name]() for name in outputs}


Method: TypeAlias = Figure | Segment


def _marked(path: Path | None) -> Mask | None:
    """Read what is opaque on a transparent layer, or else what is not black."""
    if path is None:
        return None
    picture = read_picture(path)
    if picture.mask is not None:
        return picture.mask
    light = picture.values.max(axis=-1)
    # JPEG leaves faint ripples around every mark.
    marked: Mask = light > (light.max() / 2 if path.suffix.lower() in (".jpg", ".jpeg") else 0)
    if not marked.any():
        raise ValueError(f"{path}: nothing is marked in it; it is all black")
    return marked


def _features(path: Path | None) -> Array | None:
    if path is None:
        return None
    try:
        # Mapping the file checks the size that its header claims, and admits no pickle.
        return np.asarray(np.lib.format.open_memmap(path, mode="r"))
    except ValueError as error:
        raise ValueError(f"{path}: not an array saved by numpy.save: {error}") from error
