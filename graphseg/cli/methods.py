"""What `figure` and `segment` make of one image file.

The heavy imports are inside `make`, so that a batch starts its workers without waiting for them.
"""

import functools
import math
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple, TypeAlias

import attrs
import numpy as np

import graphseg as gs
from graphseg._arrays import Array, Mask
from graphseg.cli.marks import read_markers, read_mask, read_strokes
from graphseg.image.arrays.resampling import shrunk_shape
from graphseg.image.inputs import as_mask
from graphseg.image.picture import ChannelAxis, Picture
from graphseg.image.reading import read_raster, to_picture, with_bands
from graphseg.image.reading.raster import Raster, full_scale

if TYPE_CHECKING:
    from graphseg.image.aggregation.choice import ModelName
    from graphseg.image.models import Model


class Made(NamedTuple):
    """An image's outputs by their names, and which model made them if the image can decide that."""

    outputs: dict[str, Raster]
    account: str | None = None


def _absolute(path: Path | None) -> Path | None:
    return path and path.absolute()  # workers may start in another folder


def _name_or_absolute(model: Literal["dinov2"] | Path | None) -> Literal["dinov2"] | Path | None:
    return model.absolute() if isinstance(model, Path) else model


@attrs.frozen(kw_only=True)
class _Method:
    """The options that decide a result. Each field is the command-line option of its name."""

    MARKS: ClassVar[tuple[str, ...]] = ()

    method: str
    mask: Path | None = attrs.field(converter=_absolute)
    no_data: float | None
    bands: bool
    index: int | None = None
    channel_axis: ChannelAxis = "auto"

    def files(self) -> list[Path]:
        """Return the files that are read beside the image."""
        return [value for value in attrs.astuple(self) if isinstance(value, Path)]

    def marks(self) -> frozenset[str]:
        """Return the options given through which a person marks an image."""
        return frozenset(name for name in self.MARKS if getattr(self, name) is not None)

    def fits(self, path: Path, result: Path) -> bool:
        """Tell whether a file could be this image's mask or labels."""
        source, _ = self._read(path)
        try:
            return self._read_result(result, source).shape == source.pixels.shape[:-1]
        except ValueError:
            return False

    def _read_result(self, path: Path, source: Raster) -> Array:
        return read_markers(path, source)

    def prepare(self) -> None:
        """Do once what would otherwise be done, or fail, for every image."""

    def _read(self, path: Path) -> tuple[Raster, Picture]:
        raster = read_raster(path, index=self.index, no_data=self.no_data)
        raster = with_bands(raster, self.channel_axis, self.bands)
        mask = None if self.mask is None else read_mask(self.mask, raster)
        return raster, to_picture(raster, mask)


@attrs.frozen(kw_only=True)
class Figure(_Method):
    """A request for figures."""

    OUTPUTS: ClassVar = ("output", "overlay", "cutout", "sheet")
    MARKS: ClassVar = ("foreground", "background", "previous", "box")

    hypothesis: int
    n_hypotheses: int
    foreground: Path | None = attrs.field(converter=_absolute)
    background: Path | None = attrs.field(converter=_absolute)
    box: tuple[int, int, int, int] | None = attrs.field(converter=attrs.converters.optional(tuple))
    features: Path | None = attrs.field(converter=_absolute)
    model: Literal["dinov2"] | Path | None = attrs.field(converter=_name_or_absolute)
    previous: Path | None = attrs.field(default=None, converter=_absolute)
    # Only the published weights are accepted, so where they lie decides nothing.
    weights: Path | None = attrs.field(default=None, converter=_absolute, eq=False)

    def __attrs_post_init__(self) -> None:
        hints = self.foreground, self.background, self.previous, self.box, self.features
        if self.method == "paper" and (any(hints) or self.model == "dinov2" or self.weights):
            raise ValueError(
                "--method paper takes no strokes, box, features, --previous or dinov2; "
                "the default does"
            )

    def prepare(self) -> None:
        """Fetch a pretrained model's weights, so that all workers find them."""
        if self.method == "paper" or (self.model is None and self.weights is None):
            return
        from graphseg.image.models.backbone import load_weights

        if self._model().head is not None:
            load_weights(self.weights)
        elif self.weights is not None:
            raise ValueError("--weights is for a pretrained model, such as --model dinov2")

    def _read_result(self, path: Path, source: Raster) -> Array:
        return read_mask(path, source, one_colour=True, may_be_empty=True)

    def _model(self) -> "Model":
        from graphseg.image.models.model import as_model, load_model

        return load_model(self.model) if isinstance(self.model, Path) else as_model(self.model)

    def make(self, path: Path, outputs: Collection[str], corrected: Path | None) -> Made:
        """Return the outputs of these names for an image, or for its corrected mask."""
        from graphseg.image import drawing

        source, picture = self._read(path)
        found = functools.cache(lambda: self._hypotheses(source, picture))
        if corrected is None:
            mask = found()[self.hypothesis - 1].mask
        else:
            mask = as_mask(
                read_mask(corrected, source, may_be_empty=True), picture.shape, str(corrected)
            )
        makers: dict[str, Callable[[], Raster]] = {
            "output": lambda: Raster(mask[..., None] * np.uint8(255), grid=source.grid),
            "overlay": lambda: Raster(drawing.overlay(picture, mask), grid=source.grid),
            "cutout": lambda: _cut_out(source, mask),
            "sheet": lambda: Raster(drawing.contact_sheet(picture, found())),
        }
        return Made({name: makers[name]() for name in outputs})

    def _hypotheses(self, source: Raster, picture: Picture) -> list["gs.Hypothesis"]:
        model = self._model()
        n_hypotheses = max(self.n_hypotheses, self.hypothesis)
        if self.method == "paper":
            hypotheses = gs.superpixel_cut(picture, n_hypotheses=n_hypotheses, model=model)
        else:
            hypotheses = gs.figure_ground(
                picture,
                n_hypotheses=n_hypotheses,
                foreground=_strokes(self.foreground, source, is_foreground=True),
                background=_strokes(self.background, source, is_foreground=False),
                previous=_previous(self.previous, source),
                box=self.box,
                features=_features(self.features),
                model=model,
                weights=self.weights,
            )
        if self.hypothesis > len(hypotheses):
            raise ValueError(f"there is no hypothesis {self.hypothesis}, only {len(hypotheses)}")
        return hypotheses


@attrs.frozen(kw_only=True)
class Segment(_Method):
    """A request for segments."""

    OUTPUTS: ClassVar = ("output", "overlay")
    MARKS: ClassVar = ("markers",)

    n_segments: int | None
    markers: Path | None = attrs.field(default=None, converter=_absolute)
    spacing: tuple[float, ...] | None = None
    features: Path | None = attrs.field(default=None, converter=_absolute)
    model: "ModelName | None" = None
    weights: Path | None = attrs.field(default=None, converter=_absolute, eq=False)

    def __attrs_post_init__(self) -> None:
        if self.method == "paper" and (self.markers or self.spacing or self.features or self.model):
            raise ValueError("--method paper takes no markers, spacing, features or model")
        if self.weights and self.model != "dinov2":
            raise ValueError("--weights is for --model dinov2")
        if self.markers and self.n_segments:
            raise ValueError("give -k or --markers, not both: the markers set the labels")
        if self.method == "paper" and self.n_segments is None:
            raise ValueError("--method paper needs -k, the number of segments")

    def prepare(self) -> None:
        """Fetch the pretrained model's weights, so that all workers find them."""
        if self.model == "dinov2":
            from graphseg.image.models.backbone import load_weights

            load_weights(self.weights)

    def make(self, path: Path, outputs: Collection[str], corrected: Path | None) -> Made:
        """Return the outputs of these names for an image, or for its corrected labels."""
        from graphseg.image import drawing

        source, picture = self._read(path)
        model = self._model(picture)
        if corrected is not None:
            labels = read_markers(corrected, source).astype(np.int64)
        elif self.method == "paper" and self.n_segments:
            labels = gs.sas(picture, self.n_segments)
        else:
            labels = gs.segment(
                picture,
                self.n_segments,
                markers=None if self.markers is None else read_markers(self.markers, source),
                spacing=self.spacing,
                features=_features(self.features),
                model=model,
                weights=self.weights,
            )
        stored = labels[..., None].astype(np.min_scalar_type(labels.max()))
        makers: dict[str, Callable[[], Raster]] = {
            "output": lambda: Raster(stored, no_data=0, grid=source.grid),
            "overlay": lambda: Raster(drawing.overlay(picture, labels), grid=source.grid),
        }
        account = None if corrected else self._account(picture)
        return Made({name: makers[name]() for name in outputs}, account)

    def _model(self, picture: Picture) -> "ModelName":
        from graphseg.image.aggregation.choice import default_model

        return self.model or ("scan" if self.bands else default_model(picture))

    def _account(self, picture: Picture) -> str:
        """Say which model ran, and at what size if it shrank the picture."""
        from graphseg.image.aggregation.photos.model import MAX_PHOTO_PIXELS
        from graphseg.image.aggregation.sas import MAX_SAS_PIXELS

        if self.method == "paper":
            name, limit = "SAS", MAX_SAS_PIXELS
        else:
            name, limit = f"model {self._model(picture)}", MAX_PHOTO_PIXELS
        if name == "model scan" or math.prod(picture.shape) <= limit:
            return name
        small = shrunk_shape(picture.shape, limit, self.spacing or picture.spacing)
        before, after = ("×".join(map(str, shape[::-1])) for shape in (picture.shape, small))
        return f"{name}, shrunk from {before} to {after}"


Method: TypeAlias = Figure | Segment


def _strokes(path: Path | None, image: Raster, *, is_foreground: bool) -> Mask | None:
    return None if path is None else read_strokes(path, image, is_foreground=is_foreground)


def _previous(path: Path | None, image: Raster) -> Mask | None:
    return None if path is None else read_mask(path, image, one_colour=True, may_be_empty=True)


def _cut_out(source: Raster, figure: Mask) -> Raster:
    """Return the figure's own pixels as RGBA. The ground is erased, not only hidden."""
    pixels = source.pixels
    if not source.has_alpha:
        pixels = np.insert(pixels, pixels.shape[-1], full_scale(pixels), axis=-1)
    if pixels.shape[-1] == 2 and not source.profile:  # a profile for grey fits grey alone
        pixels = pixels.take([0, 0, 0, 1], axis=-1)
    erased = np.where(figure[..., None], pixels, np.zeros(1, pixels.dtype.newbyteorder("=")))
    return Raster(erased, has_alpha=True, profile=source.profile, grid=source.grid)


def _features(path: Path | None) -> Array | None:
    if path is None:
        return None
    try:
        # Mapping the file checks the size that its header claims, and admits no pickle.
        return np.asarray(np.lib.format.open_memmap(path, mode="r"))
    except ValueError as error:
        raise ValueError(f"{path}: not an array saved by numpy.save: {error}") from error
