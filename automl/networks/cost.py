"""The size of a recipe's network and the work of one row, known without building it."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from automl.spec.recipe import Recipe, Shape

ONE_HOT_LEVELS = 12  # a category with more codes gets a learned embedding
CATEGORY_SIZE = 8
WAVES = 16  # of a periodic embedding, for each number
WAVE_OUTPUTS = 4
MAX_PIECES = 2048  # of a piecewise embedding, over all numbers


class Cost(NamedTuple):
    parameters: int  # as `keras.Model.count_params` counts them
    products: int  # multiplications for one row's forward pass
    values: int  # activations for one row
    layers: int
    term_products: float = 0.0  # multiplications for a row's bag, which are far slower


class Convolution(NamedTuple):
    filters: int
    kernel: tuple[int, ...]
    sides: tuple[int, ...]  # of its output
    pool: tuple[int, ...]  # that follows it


def convolutions(recipe: Recipe, sides: tuple[int, ...]) -> Iterator[Convolution]:
    """Block after block, with kernels and pools cut down to what is left of the image's height and width."""
    for index, filters in enumerate(recipe.filters):
        # At full resolution a second convolution costs the most and adds the least.
        for remaining in reversed(range(recipe.convolutions if index else 1)):
            kernel = tuple(min(recipe.kernel_size, side) for side in sides)
            if recipe.padding == "valid":
                sides = tuple(side - span + 1 for side, span in zip(sides, kernel, strict=True))
            pool = tuple(2 if side >= 4 and not remaining else 1 for side in sides)
            yield Convolution(filters, kernel, sides, pool)
            sides = tuple(side // span for side, span in zip(sides, pool, strict=True))


def pieces(recipe: Recipe, shape: Shape) -> int:
    return max(2, min(recipe.bins, MAX_PIECES // max(1, shape.numbers)))


def used_levels(recipe: Recipe, shape: Shape) -> list[int]:
    """A code with a single level gives no feature."""
    unused = () if recipe.integer_categories else shape.integer_codes
    replaced = [bag.code for bag, is_used in zip(shape.bags, used_bags(recipe, shape), strict=True) if is_used]
    return [1 if index in (*unused, *replaced) else count for index, count in enumerate(shape.levels)]


def used_bags(recipe: Recipe, shape: Shape) -> list[bool]:
    return [index not in recipe.without_ngrams for index in range(len(shape.bags))]


def term_spans(recipe: Recipe, shape: Shape) -> list[tuple[int, bool]]:
    """All terms in order: so many, and whether those are used."""
    spans = []
    for bag, is_used in zip(shape.bags, used_bags(recipe, shape), strict=True):
        pairs = bag.pairs if bag.pairs < bag.size else 0  # pairs are never left out of a bag that has nothing else
        spans += [(bag.size - pairs, is_used), (pairs, is_used and recipe.word_pairs)]
    return [span for span in spans if span[0]]


def term_size(recipe: Recipe, shape: Shape) -> int:
    return recipe.ngram_size if recipe.width else shape.outputs


def used_vectors(recipe: Recipe, shape: Shape) -> Iterator[tuple[int, int, int]]:
    """Where each starts in a row, its size, and how many of its views are used."""
    start = shape.code_positions.stop
    for index, vectors in enumerate(shape.vectors):
        if index not in recipe.without_pretrained:
            yield start, vectors.size, min(recipe.views, vectors.views)
        start += vectors.views * vectors.size


def cost(recipe: Recipe, shape: Shape) -> Cost:
    parts, size = _FRONTS[shape.kind](recipe, shape)
    for width in (*recipe.width, shape.outputs):
        parts.append(Cost(shape.members * (size + 1) * width, shape.members * size * width, shape.members * width, 1))
        size = width
    if recipe.connection != "plain":
        parts += [Cost(0, 0, shape.members * width, 1) for width in recipe.width[1:]]
    return Cost(*map(sum, zip(*parts, strict=True)))


def _image_front(recipe: Recipe, shape: Shape) -> tuple[list[Cost], int]:
    height, width, channels = shape.inputs
    parts = []
    for filters, kernel, sides, pool in convolutions(recipe, (height, width)):
        weights, pixels = math.prod(kernel) * channels * filters, math.prod(sides)
        parts.append(Cost(weights + filters * (4 if recipe.batch_norm else 1), weights * pixels, pixels * filters, 2))
        height, width, channels = sides[0] // pool[0], sides[1] // pool[1], filters
    if recipe.dense_norm:
        parts += [Cost(4 * units, 0, units, 1) for units in recipe.width]
    return parts, height * width * channels


def _table_front(recipe: Recipe, shape: Shape) -> tuple[list[Cost], int]:
    levels = used_levels(recipe, shape)
    embedded = [count for count in levels if count > ONE_HOT_LEVELS]
    one_hot = sum(count - 1 for count in levels if count <= ONE_HOT_LEVELS)
    size = shape.numbers + shape.flags + one_hot + CATEGORY_SIZE * len(embedded)
    own, shared, values = CATEGORY_SIZE * sum(embedded), 0, 0
    if recipe.embedding == "periodic":
        size += shape.numbers * WAVE_OUTPUTS
        own += shape.numbers * WAVES * (2 + WAVE_OUTPUTS)
        values = shape.numbers * WAVES
    elif recipe.embedding == "piecewise":
        size += shape.numbers * pieces(recipe, shape)
        shared = 2 * shape.numbers * pieces(recipe, shape)
    parts, size = _contents(recipe, shape, size)
    scales = size if recipe.width else 0
    return [Cost(shape.members * (own + scales) + shared, 0, shape.members * (values + size), 4), *parts], size


def _contents(recipe: Recipe, shape: Shape, size: int) -> tuple[list[Cost], int]:
    """Those of vectors and bags, and the size of the features with them."""
    parts = []
    for _, features, _ in used_vectors(recipe, shape):
        parts.append(Cost(features + 1, 0, shape.members * features, 1))
        size += features
    if bags := list(itertools.compress(shape.bags, used_bags(recipe, shape))):
        each = shape.members * term_size(recipe, shape)
        terms = sum(count for count, is_used in term_spans(recipe, shape) if is_used)
        entries = sum(bag.entries for bag in bags)
        parts.append(Cost(each * terms, 0, 0, 3, (each + 16 * shape.members) * entries))
        size += recipe.ngram_size if recipe.width else 0
    return parts, size


_FRONTS = {"rows": _table_front, "pixels": _image_front}
