"""The classic synthetic problems, with MOA's default shapes. Each draws records of one concept."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from driftrecall.models.jit.arrays import Floats, Ints

_DECIMALS = 5

Columns = dict[str, NDArray[Any]]


class Sample(NamedTuple):
    features: Columns
    labels: Ints


class Family(ABC):
    classes: ClassVar[int]

    def __init__(self, seed: int) -> None:
        self._seed = seed

    @abstractmethod
    def draw(self, concept: int, count: int, rng: Generator) -> Sample: ...

    def blend(self, old: int, new: int, progress: Floats, rng: Generator) -> Sample:
        """Each record is of the new concept with the probability `progress`."""
        count = len(progress)
        before, after = self.draw(old, count, rng), self.draw(new, count, rng)
        changed = rng.random(count) < progress
        features = {
            name: np.where(changed, column, before.features[name])
            for name, column in after.features.items()
        }
        return Sample(features, np.where(changed, after.labels, before.labels))

    def disturb(self, sample: Sample, noise: float, rng: Generator) -> Sample:
        """A share of the labels become another class."""
        count = len(sample.labels)
        shift = rng.integers(1, self.classes, count) * (rng.random(count) < noise)
        return Sample(sample.features, (sample.labels + shift) % self.classes)

    def _source(self, concept: int) -> Generator:
        """A concept's own random numbers, so that it is the same whenever it returns."""
        return np.random.default_rng([self._seed, 1, concept])


class Sea(Family):
    """Street and Kim 2001. There are four concepts."""

    classes = 2
    _THRESHOLDS = (8.0, 9.0, 7.0, 9.5)

    def draw(self, concept: int, count: int, rng: Generator) -> Sample:
        x = rng.uniform(0, 10, (count, 3)).round(_DECIMALS)
        threshold = self._THRESHOLDS[concept % len(self._THRESHOLDS)]
        return Sample(_named("x", x), (x[:, 0] + x[:, 1] > threshold).astype(np.int64))


class RandomTree(Family):
    """Domingos and Hulten 2000. A path has three to five tests, and no category twice."""

    classes = 6
    _NUMBERS = _CATEGORIES = 5
    _VALUES = np.array(list("abcde"))
    _FIRST_LEAF_DEPTH, _DEPTH, _LEAF_SHARE = 3, 5, 0.15

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self._tree = lru_cache(maxsize=16)(self._plant)

    def draw(self, concept: int, count: int, rng: Generator) -> Sample:
        x = rng.random((count, self._NUMBERS)).round(_DECIMALS)
        codes = rng.integers(len(self._VALUES), size=(count, self._CATEGORIES))
        tree = self._tree(concept)
        labels = np.array(list(map(tree, x.tolist(), codes.tolist())), np.int64)
        return Sample(_named("x", x) | _named("c", self._VALUES[codes]), labels)

    def _plant(self, concept: int) -> Callable[[list[float], list[int]], int]:
        rng = self._source(concept)

        def node(
            depth: int, ranges: dict[int, tuple[float, float]], unused: list[int]
        ) -> Callable[[list[float], list[int]], int]:
            may_end = depth >= self._FIRST_LEAF_DEPTH
            if depth == self._DEPTH or (may_end and rng.random() < self._LEAF_SHARE):
                label = int(rng.integers(self.classes))
                return lambda x, codes: label
            at = int(rng.integers(self._NUMBERS + len(unused)))
            if at >= self._NUMBERS:
                field = unused[at - self._NUMBERS]
                rest = [other for other in unused if other != field]
                by_value = [node(depth + 1, ranges, rest) for _ in self._VALUES]
                return lambda x, codes: by_value[codes[field]](x, codes)
            low, high = ranges.get(at, (0.0, 1.0))
            cut = rng.uniform(low, high)
            sides = [
                node(depth + 1, ranges | {at: side}, unused) for side in ((low, cut), (cut, high))
            ]
            return lambda x, codes: sides[x[at] > cut](x, codes)

        return node(0, {}, list(range(self._CATEGORIES)))


class Hyperplane(Family):
    """Hulten, Spencer and Domingos 2001. The plane passes through the middle of the unit cube."""

    classes = 2
    _NUMBERS = 10

    def draw(self, concept: int, count: int, rng: Generator) -> Sample:
        return self.blend(concept, concept, np.zeros(count), rng)

    def blend(self, old: int, new: int, progress: Floats, rng: Generator) -> Sample:
        """The plane turns from the old position to the new."""
        start, end = (self._source(concept).random(self._NUMBERS) for concept in (old, new))
        weights = start + progress[:, None] * (end - start)
        x = rng.random(weights.shape).round(_DECIMALS)
        return Sample(_named("x", x), (((x - 0.5) * weights).sum(axis=1) >= 0).astype(np.int64))


class RandomRbf(Family):
    """Bifet and others 2009. Each centre has its own class, share of the records and spread."""

    classes = 4
    _NUMBERS, _CENTRES = 20, 50

    def draw(self, concept: int, count: int, rng: Generator) -> Sample:
        source = self._source(concept)
        centres = source.random((self._CENTRES, self._NUMBERS))
        labels = source.integers(self.classes, size=self._CENTRES)
        spreads, shares = source.random((2, self._CENTRES))
        chosen = rng.choice(self._CENTRES, count, p=shares / shares.sum())
        direction = rng.uniform(-1, 1, (count, self._NUMBERS))
        scale = rng.normal(0, spreads[chosen]) / np.linalg.norm(direction, axis=1)
        x = centres[chosen] + direction * scale[:, None]
        return Sample(_named("x", x.round(_DECIMALS)), labels[chosen])


class Led(Family):
    """Breiman and others 1984. Each concept puts the segments in other fields."""

    classes = 10
    _LIGHTS = 24
    _DIGITS = (
        "abcdef",
        "bc",
        "abdeg",
        "abcdg",
        "bcfg",
        "acdfg",
        "acdefg",
        "abc",
        "abcdefg",
        "abcdfg",
    )
    _SEGMENTS = np.array([[segment in digit for segment in "abcdefg"] for digit in _DIGITS])

    def draw(self, concept: int, count: int, rng: Generator) -> Sample:
        digits = rng.integers(self.classes, size=count)
        lights = rng.random((count, self._LIGHTS)) < 0.5
        places = self._source(concept).permutation(self._LIGHTS)[: self._SEGMENTS.shape[1]]
        lights[:, places] = self._SEGMENTS[digits]
        return Sample(_named("light", lights), digits)

    def disturb(self, sample: Sample, noise: float, rng: Generator) -> Sample:
        """The noise is in the lights: each is wrong with that probability."""
        flips = rng.random((self._LIGHTS, len(sample.labels))) < noise
        lights = zip(sample.features.items(), flips, strict=True)
        return Sample({name: light ^ flip for (name, light), flip in lights}, sample.labels)


FAMILIES: dict[str, type[Family]] = {
    "sea": Sea,
    "tree": RandomTree,
    "hyperplane": Hyperplane,
    "rbf": RandomRbf,
    "led": Led,
}


def _named(prefix: str, matrix: NDArray[Any]) -> Columns:
    return {f"{prefix}{number}": column for number, column in enumerate(matrix.T, 1)}
