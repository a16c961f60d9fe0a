"""What texts and images add to the default space, and the recipes that learn from them."""

from automl.spec.definition import DataDefinition
from automl.spec.recipe import PER_COLUMN, Params, Shape
from automl.spec.space import Range, Space

Recipes = list[tuple[float, Params]]  # each with its length, in usual runs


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
        added["ngram_scale"] = Range(low=0.05, high=12.0, log=True)
        added["ngram_dropout"] = (0.0, 0.2, 0.5, 0.7)
    if shape.vectors:
        added["pretrained_scale"] = Range(low=0.02, high=1.0, log=True)
    if any(vectors.views > 1 for vectors in shape.vectors):
        added["views"] = (2, 1)
    if shape.is_all_contents:
        added |= {"averaging": (0.0,), "batch_size": Range(low=16, high=4096, log=True)}
    return added


def recipes_alone(data: DataDefinition) -> Recipes:
    """For texts or photographs with nothing beside them. Each representation is tried apart, and then all at once."""
    batch = next(
        size for fewer, size in ((1000, 32), (5000, 128), (5e4, 256), (3e5, 1024), (1e99, 2048)) if data.rows < fewer
    )
    size = min(62, max(8, 2 * data.target.outputs))
    usual = {"batch_size": batch, "views": 2, "pretrained_scale": 0.5, "ngram_size": size, "ngram_dropout": 0.5}
    linear = usual | {"depth": 0, "learning_rate": 5e-3, "weight_decay": 0.3, "input_dropout": 0.25}
    hidden = usual | {"depth": 1, "width": 256, "learning_rate": 3e-3, "weight_decay": 1.0, "dropout": 0.3}
    hidden |= {"input_dropout": 0.25, "label_smoothing": 0.05}
    features: Recipes = [
        (0.8, linear | {"ngrams": False, "label_smoothing": 0.1}),
        (1.2, hidden | {"ngrams": False, "width": 384, "input_dropout": 0.1, "learning_rate": 5e-3}),
        (1.2, hidden | {"ngrams": False, "depth": 2, "activation": "gelu", "weight_decay": 0.3}),
        (1.5, hidden | {"ngrams": False, "dropout": 0.5, "input_dropout": 0.5, "learning_rate": 2e-3}),
    ]
    terms: Recipes = [
        (0.8, linear | {"pretrained_scale": 0.2, "learning_rate": 2e-2, "weight_decay": 0.1, "ngram_scale": 3.0}),
        (0.8, hidden | {"pretrained": False, "learning_rate": 1e-2, "weight_decay": 0.1, "ngram_scale": 4.0}),
        (0.8, hidden | {"pretrained_scale": 0.25, "learning_rate": 1e-2, "weight_decay": 0.3, "ngram_scale": 2.0}),
        (0.8, linear | {"pretrained": False, "learning_rate": 1e-2, "ngram_scale": 1.5, "ngram_dropout": 0.2}),
    ]
    if not data.shape.bags or not data.shape.vectors:
        return terms if data.shape.bags else features
    return [terms[0], features[1], terms[1], features[2], terms[2], features[0], terms[3]]


def recipes_among(table: Recipes) -> Recipes:
    """A table's recipes, which give its texts and images much weight, little or none, and two linear models."""
    strong = {"ngram_scale": 4.0, "ngram_dropout": 0.0, "pretrained": False}
    faint = {"ngram_scale": 0.3, "ngram_dropout": 0.7, "ngram_size": 8, "pretrained": False}
    encoded = {"ngrams": False, "pretrained_scale": 0.3, "input_dropout": 0.1}
    every = {"ngram_scale": 2.0, "ngram_dropout": 0.2, "pretrained_scale": 0.1}
    neither = {"ngrams": False, "pretrained": False}
    uses: tuple[Params, ...] = (strong, encoded, every, neither, strong | {"ngram_dropout": 0.2}, faint, strong, faint)
    networks = [
        (length, {"views": 2, "ngram_size": 16, "ngram_scale": 4.0, "pretrained_scale": 0.1} | recipe | use)
        for (length, recipe), use in zip(table, uses, strict=True)
    ]
    linear = networks[0][1] | {"depth": 0, "bins": 64, "pretrained": True, "input_dropout": 0.1, "ngram_dropout": 0.5}
    return [
        (1, linear | {"ngram_scale": 3.0, "pretrained_scale": 0.3}),
        *networks[:4],
        (1, linear | {"ngram_scale": 0.5, "pretrained_scale": 0.05}),
        *networks[4:],
    ]
