"""What texts and images add to the default space, and the recipes that learn from them."""

import itertools
import math

from automl.spec.definition import DataDefinition
from automl.spec.recipe import PER_COLUMN, Params, Recipes, Shape
from automl.spec.space import Range, Space

_BATCHES = ((1000, 32), (5000, 128), (50_000, 256), (300_000, 1024), (math.inf, 2048))  # below so many rows
_LARGE = 100_000  # rows, which need little to hold them back


def space(shape: Shape) -> Space:
    if not shape.bags and not shape.vectors:
        return {}
    added: Space = {
        "depth": Range(low=0, high=4),
        "input_dropout": (0.0, 0.1, 0.25, 0.5),
        "label_smoothing": (0.0, 0.05, 0.1),
    }
    added |= {name: (True, False) for name in PER_COLUMN if shape.optional(name)}
    if shape.bags:
        added["ngram_size"] = Range(low=4, high=93, log=True)
        added["ngram_scale"] = Range(low=0.1, high=20.0, log=True)
        added["ngram_dropout"] = (0.0, 0.2, 0.5, 0.7)
    if any(bag.pairs for bag in shape.bags):
        added["word_pairs"] = (True, False)
    if shape.vectors:
        added["pretrained_scale"] = Range(low=0.02, high=1.0, log=True)
    if any(vectors.views > 1 for vectors in shape.vectors):
        added["views"] = (2, 1)
    if shape.is_all_contents:
        added |= {
            "averaging": (0.0,),
            "weight_decay": Range(low=1e-3, high=4.0, log=True),
            "batch_size": Range(low=16, high=4096, log=True),
        }
    return added


def recipes_alone(data: DataDefinition) -> Recipes:
    """For texts or photographs with nothing beside them. Each representation is tried apart, and with the other."""
    batch = next(size for fewer, size in _BATCHES if data.rows < fewer)
    is_large = data.rows >= _LARGE
    usual: Params = {"width": 256, "batch_size": batch, "views": 2, "pretrained_scale": 0.5, "input_dropout": 0.25}
    usual |= {
        "ngram_size": min(62, max(8, round(1.5 * data.target.outputs))),
        "ngram_dropout": 0.0 if is_large else 0.5,
    }
    linear = usual | {
        "depth": 0,
        "learning_rate": 2e-2,
        "weight_decay": 0.1 if is_large else 0.03,
        "ngram_scale": 12.0,
    }
    hidden = usual | {"depth": 1, "learning_rate": 1e-2, "weight_decay": 0.03 if is_large else 0.1}
    hidden |= {"dropout": 0.0 if is_large else 0.3, "ngram_scale": 4.0}
    encoded = hidden | {"ngrams": False, "learning_rate": 3e-3, "weight_decay": 1.0, "label_smoothing": 0.05}
    of_vectors: Recipes = [
        (0.8, encoded | {"depth": 0, "learning_rate": 5e-3, "weight_decay": 0.3, "label_smoothing": 0.1}),
        (1.2, encoded | {"width": 384, "input_dropout": 0.1, "learning_rate": 5e-3}),
        (1.2, encoded | {"depth": 2, "activation": "gelu", "weight_decay": 0.3}),
        (1.5, encoded | {"dropout": 0.5, "input_dropout": 0.5, "learning_rate": 2e-3}),
    ]
    length = 3 if is_large else 0.8  # a usual run is then a single epoch, in which a rare word hardly shows
    of_terms: Recipes = [
        (length, linear | {"pretrained_scale": 0.2}),
        (length, hidden | {"pretrained": False}),
        (length, linear | {"pretrained": False, "word_pairs": False, "ngram_dropout": 0.0, "input_dropout": 0.0}),
        (length, hidden | {"pretrained_scale": 0.25, "word_pairs": False}),
    ]
    if not data.shape.bags or not data.shape.vectors:
        return of_terms if data.shape.bags else of_vectors
    return [of_terms[0], of_vectors[1], of_terms[1], of_vectors[2], of_terms[3], of_vectors[0], of_terms[2]]


def recipes_among(table: Recipes) -> Recipes:
    """A table's recipes, which give its texts and images much weight, little or none, and two linear models."""
    strong = {"ngram_scale": 6.0, "ngram_dropout": 0.0, "pretrained": False}
    faint = {"ngram_scale": 0.7, "ngram_dropout": 0.5, "ngram_size": 8, "pretrained": False}
    encoded = {"ngrams": False, "pretrained_scale": 0.3, "input_dropout": 0.1}
    every = {"ngram_scale": 2.0, "ngram_dropout": 0.2, "pretrained_scale": 0.1}
    neither = {"ngrams": False, "pretrained": False}
    uses: tuple[Params, ...] = (strong, encoded, every, neither, strong | {"ngram_dropout": 0.2}, faint, strong, faint)
    networks = [
        (length, {"views": 2, "ngram_size": 16, "ngram_scale": 4.0, "pretrained_scale": 0.1} | recipe | use)
        for (length, recipe), use in zip(table, itertools.cycle(uses))
    ]
    linear = networks[0][1] | {"depth": 0, "bins": 64, "pretrained": True, "input_dropout": 0.1, "ngram_dropout": 0.5}
    return [
        (1, linear | {"ngram_scale": 6.0, "pretrained_scale": 0.3}),
        *networks[:4],
        (1, linear | {"ngram_scale": 1.0, "pretrained_scale": 0.05}),
        *networks[4:],
    ]
