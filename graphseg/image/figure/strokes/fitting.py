"""Fitting the stroke classifier to the clicks of a simulated user."""

from collections.abc import Iterable, Iterator

import attrs
import numpy as np

from graphseg._arrays import Array, Mask, Seed
from graphseg.image.figure.candidates import first_guess
from graphseg.image.figure.hints import Hints, resize_mask
from graphseg.image.figure.refinement import refiner
from graphseg.image.figure.scene import Scene
from graphseg.image.figure.strokes.correction import near_strokes, outlined, stroke_chance
from graphseg.image.figure.strokes.cues import Side, as_canvas, sides
from graphseg.image.figure.strokes.distances import geodesic
from graphseg.image.figure.strokes.simulation import any_stroke, damaged, largest_error
from graphseg.image.models import Network
from graphseg.image.models.learning import Recipe, cross_fit

_RECIPE = Recipe(hidden=(64, 32), passes=3.0, noise=0.1, decay=0.1)
_DRAFT = Recipe(hidden=(48,), passes=2.0, noise=0.1, decay=0.1)
_DRAFTED_AFTER = (40, 200)  # scenes
_N_CLICKS = 4
_N_SAMPLES = 300  # pixels of a side

Lesson = tuple[Array, Mask]  # the cues of some pixels, and whether each is on the wrong side


def fit_strokes(examples: Iterable[tuple[Scene, Mask, int]], rng: Seed = 0) -> Network:
    """Fit the classifier to scenes, each with its true mask and its fold.

    Drafts answer the clicks as the lessons gather, so that it learns from errors like those that
    it will leave itself (DAgger). The scenes should therefore come in no order.
    """
    rng = np.random.default_rng(rng)
    lessons: list[Lesson] = []
    folds: list[int] = []
    draft = None
    for count, (scene, truth, fold) in enumerate(examples, 1):
        lessons += _session(scene, truth, draft, rng)
        folds += [fold] * (len(lessons) - len(folds))
        if count in _DRAFTED_AFTER:
            draft = _fit(lessons, np.arange(len(lessons)) % 2, _DRAFT, rng).member(0)
    return _fit(lessons, np.array(folds), _RECIPE, rng)


def _fit(lessons: list[Lesson], folds: Array, recipe: Recipe, rng: np.random.Generator) -> Network:
    rows, targets = zip(*lessons, strict=True)
    folds = np.repeat(folds, list(map(len, targets)))
    x, y = np.concatenate(rows, dtype=np.float32), np.concatenate(targets)
    return cross_fit(x, y, np.ones(len(y)), folds, recipe, rng)[0]


def _session(
    scene: Scene, truth: Mask, draft: Network | None, rng: np.random.Generator
) -> Iterator[Lesson]:
    """Correct the model's first guess stroke by stroke, and then give it strokes all at once."""
    canvas = as_canvas(scene)
    shape, pixels = canvas.shape, refiner(canvas.lab, canvas.lab[..., :0])
    truth, guess = (resize_mask(mask, shape) for mask in (truth, first_guess(scene)))
    nothing = np.zeros(shape, bool)
    start = Hints(shape, np.s_[:, :], nothing, nothing, nothing, guess)
    hints, history = start, [start]
    if rng.random() < 0.2:  # a mask may come from anywhere
        foreign = [nothing, damaged(guess, rng), damaged(truth, rng)]
        hints = attrs.evolve(hints, previous=foreign[rng.integers(3)])
    for _ in range(_N_CLICKS):
        error = largest_error(hints.previous_on(shape), truth)
        if error.sum() < 4:
            break
        if rng.random() < 0.1:  # some users pass only their last stroke
            hints = attrs.evolve(start, previous=hints.previous)
        hints = _with_stroke(hints, any_stroke(error, rng), truth)
        history.append(hints)
        described = list(sides(canvas, hints, is_local=True))
        yield from (_lesson(side, truth, rng) for side in described)
        mended = hints.previous_on(shape) ^ error
        if draft is not None:
            chance = stroke_chance(draft, described, hints.previous_on(shape))
            mended = near_strokes(outlined(pixels, chance, hints), hints)
        hints = attrs.evolve(hints, previous=mended)

    hints = attrs.evolve(history[rng.integers(len(history))], previous=guess)
    if not hints.has_strokes or rng.random() < 0.4:
        for area in ([truth], [truth, ~truth])[rng.integers(2)]:
            hints = _with_stroke(hints, any_stroke(area, rng), truth)
    yield from (_lesson(side, truth, rng) for side in sides(canvas, hints, is_local=False))


def _with_stroke(hints: Hints, stroke: Mask, truth: Mask) -> Hints:
    return attrs.evolve(
        hints,
        foreground=hints.foreground | (stroke & truth),
        background=hints.background | (stroke & ~truth),
    )


def _lesson(side: Side, truth: Mask, rng: np.random.Generator) -> Lesson:
    """Sample a side most where it is in doubt: by a challenger, or else by its rim."""
    if side.challengers.any():
        odds = 1 / (5 + geodesic(side.challengers)[side.pixels].astype(np.float64)) ** 2
    else:
        odds = 1 / (5 + geodesic(~side.pixels)[side.pixels].astype(np.float64))
    drawn = rng.choice(len(odds), _N_SAMPLES, p=odds / odds.sum())
    return side.cues[drawn].astype(np.float16), truth[side.pixels][drawn] != (side.sign > 0)
