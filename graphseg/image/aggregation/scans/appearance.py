"""What the marked pixels look like, and which labels look alike."""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg._jit import kernel
from graphseg.graph.components import components

# Labels may have two modes if one mean gives the wrong class to this share of a label's marks,
_ERROR_SHARE = 0.05
_MIN_MODE_CONTRAST = 4  # and the modes keep the classes so many deviations apart.
_MIN_VARIANCE_RATIO = 3.3  # by which a split must divide the variance; a normal one's falls by 2.75
_OUTLIER_DISTANCE = 2.5  # times the distance from the median that holds 60% of the marks
_ERROR_VARIANCES = 12  # means differ by chance by up to so many variances of their error


class Appearance(NamedTuple):
    """The modes of the labels' values, which share one variance. Like labels form a class."""

    means: Floats  # by mode
    deviations: Floats  # by channel
    of_modes: Array  # the class of each, from 0
    of_labels: Array

    @classmethod
    def of(cls, values: Array, labels: Array, classes: Array | None = None) -> "Appearance":
        """Fit the rows of `values`, which are in units of their noise, and have labels from 1."""
        marks = [values[labels == label].astype(float) for label in range(1, labels.max() + 1)]
        classes = _classes(marks) if classes is None else classes
        single = cls._fit([[rows] for rows in marks], classes)
        split = cls._fit([_modes(rows) for rows in marks], classes)
        errors = np.bincount(labels - 1, single.classify(values) != classes[labels - 1])
        needs_modes = (errors > _ERROR_SHARE * np.bincount(labels - 1)).any()
        return split if needs_modes and split.contrast >= _MIN_MODE_CONTRAST else single

    @classmethod
    def _fit(cls, modes: list[list[Floats]], classes: Array) -> "Appearance":
        samples = [_winsorised(rows) for own in modes for rows in own]
        means = np.array([rows.mean(axis=0) for rows in samples])
        variances = np.array([rows.var(axis=0) for rows in samples]).clip(1)
        deviations = np.sqrt(np.median(variances, axis=0))
        return cls(means, deviations, classes.repeat([len(own) for own in modes]), classes)

    @property
    def contrast(self) -> float:
        """The least distance between two classes, in deviations."""
        distances = np.linalg.norm((self.means[:, None] - self.means) / self.deviations, axis=-1)
        return float(distances[self.of_modes[:, None] != self.of_modes].min(initial=np.inf))

    def classify(self, values: Array) -> Array:
        """Return the class of the mode that is nearest to each pixel, whose channels are last."""
        classes = np.zeros(values.shape[:-1], np.int32)
        _classify(values.reshape(classes.size, -1), self, classes.ravel())
        return classes


@kernel
def _classify(values: Array, model: Appearance, classes: Array) -> None:
    for row in range(len(values)):
        least = np.inf
        for mode in range(len(model.means)):
            total = 0.0
            for channel in range(values.shape[1]):
                difference = values[row, channel] - model.means[mode, channel]
                total += (difference / model.deviations[channel]) ** 2
            if total < least:
                least = total
                classes[row] = model.of_modes[mode]


def _winsorised(rows: Floats) -> Floats:
    """Pull outliers in, so that a mark on a glare does not move a mean far."""
    centre = np.median(rows, axis=0)
    reach = _OUTLIER_DISTANCE * np.percentile(abs(rows - centre), 60, axis=0)
    return np.asarray(rows.clip(centre - reach, centre + reach))


def _classes(marks: list[Floats]) -> Array:
    """Join labels that differ, by Wasserstein's distance, no more than texture and chance allow."""
    means = np.array([rows.mean(axis=0) for rows in marks])
    textures = np.sqrt(np.array([rows.var(axis=0) - 1 for rows in marks]).clip(0))
    counts = np.array([len(rows) for rows in marks])
    one, other = np.triu_indices(len(marks), 1)
    errors = (1 / counts[one] + 1 / counts[other])[:, None]
    squares = (means[one] - means[other]) ** 2 + (textures[one] - textures[other]) ** 2 - errors
    spreads = textures[one] * textures[other] + _ERROR_VARIANCES * errors + 1
    is_alike = (squares / spreads).sum(axis=1) < 1
    return components(len(marks), one[is_alike], other[is_alike])


def _modes(rows: Floats) -> list[Floats]:
    """Split rows in two along their principal axis, by Otsu's rule, unless they look normal."""
    centred = rows - rows.mean(axis=0)
    scores = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
    order = np.argsort(scores, kind="stable")
    counts = np.arange(1, len(rows))
    between = scores[order].cumsum()[:-1] ** 2 / (counts * counts[::-1])
    total = scores.var()
    within = total - between.max(initial=0)
    if total < _MIN_VARIANCE_RATIO * max(within, 1):
        return [rows]
    return np.split(rows[order], [between.argmax() + 1])
