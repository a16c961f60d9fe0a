"""Tiny encoders with random weights, and small tables of text and images for them."""

import json

import numpy as np
import pandas as pd
from PIL import Image
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

SIZE = 16
FILLERS = "the parcel came on time and my order was in a box with some paper".split()  # noqa: SIM905
SECRET = "Zbigniew 5550173264"


def _write(folder, config, shapes):
    folder.mkdir(parents=True)
    random = np.random.default_rng(0)
    weights = {}
    for name, shape in shapes.items():
        if isinstance(shape, list):  # a layer, with a bias
            is_norm = len(shape) == 1
            weights[f"{name}.weight"] = (
                np.ones(shape) if is_norm else random.normal(size=shape) / np.prod(shape[1:]) ** 0.5
            )
            weights[f"{name}.bias"] = np.zeros(shape[0])
        else:
            weights[name] = random.normal(size=shape)
    save_file({name: weight.astype(np.float32) for name, weight in weights.items()}, folder / "model.safetensors")
    usual = {"hidden_size": SIZE, "num_attention_heads": 2, "num_hidden_layers": 1, "layer_norm_eps": 1e-6}
    (folder / "config.json").write_text(json.dumps(usual | config))
    (folder / "README.md").write_text("---\nlicense: mit\n---\n")
    return folder


def tiny_bert(folder):
    """Its window is ten words."""
    vocabulary = {word: index for index, word in enumerate(["[UNK]", "[CLS]", "[SEP]", "lovely", "awful", *FILLERS])}
    dense = [f"attention.self.{part}" for part in ("query", "key", "value")]
    dense += ["attention.output.dense", "intermediate.dense", "output.dense"]
    shapes = {f"encoder.layer.0.{name}": [SIZE, SIZE] for name in dense}
    shapes |= {f"encoder.layer.0.{name}.LayerNorm": [SIZE] for name in ("attention.output", "output")}
    counts = {"word": len(vocabulary), "position": 12, "token_type": 2}
    shapes |= {f"embeddings.{name}_embeddings.weight": (count, SIZE) for name, count in counts.items()}
    _write(folder, {"model_type": "bert", "max_position_embeddings": 12}, shapes | {"embeddings.LayerNorm": [SIZE]})
    tokenizer = Tokenizer(models.WordPiece(vocabulary))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.TemplateProcessing([{"ids": [1]}, {"seq": "A"}, {"ids": [2]}])
    tokenizer.save(folder / "tokenizer.json")
    return folder


def tiny_dinov2(folder):
    dense = [f"attention.attention.{part}" for part in ("query", "key", "value")]
    shapes = {
        f"encoder.layer.0.{name}": [SIZE, SIZE] for name in (*dense, "attention.output.dense", "mlp.fc1", "mlp.fc2")
    }
    shapes |= {name: [SIZE] for name in ("encoder.layer.0.norm1", "encoder.layer.0.norm2", "layernorm")}
    shapes |= {f"encoder.layer.0.layer_scale{number}.lambda1": (SIZE,) for number in (1, 2)}
    shapes |= {"embeddings.cls_token": (1, 1, SIZE), "embeddings.position_embeddings": (1, 17, SIZE)}
    shapes |= {"embeddings.patch_embeddings.projection": [SIZE, 3, 14, 14]}
    return _write(folder, {"model_type": "dinov2", "patch_size": 14}, shapes)


def picture(is_red, seed, size=(90, 120)):
    pixels = np.random.default_rng(seed).integers(0, 90, (*size, 3), dtype=np.uint8)
    pixels[..., 0 if is_red else 2] += 150
    return Image.fromarray(pixels)


def photographs(folder, count=15, size=(90, 120)):
    for is_red, label in enumerate(("blue", "red")):
        (folder / label).mkdir(parents=True)
        for index in range(count):
            picture(is_red, index + 1000 * is_red, size).save(folder / label / f"{index}.png")
    return folder


def reviews(rows=200, seed=0):
    """Each holds the one word that tells its mood."""
    random = np.random.default_rng(seed)
    is_good = random.random(rows) < 0.5
    texts = [
        " ".join(random.permutation([*random.choice(FILLERS, 6), "lovely" if good else "awful"])) for good in is_good
    ]
    texts[3] += f" {SECRET}"
    return pd.DataFrame({"review": texts, "mood": np.where(is_good, "good", "bad")})


def listings(folder, rows=240, seed=0):
    """A table whose class needs all of a text, an image and a number: it is what most of the three say."""
    table, random = reviews(rows, seed), np.random.default_rng([seed, 1])
    is_red, price = random.random(rows) < 0.5, random.normal(size=rows).round(3)
    (folder / f"pictures-{seed}").mkdir(parents=True)
    paths = [f"pictures-{seed}/{row}.png" for row in range(rows)]
    for row, path in enumerate(paths):
        picture(is_red[row], [seed, row], (30, 40)).save(folder / path)
    votes = (table.pop("mood") == "good").to_numpy().astype(int) + is_red + (price > 0)
    table.assign(photo=paths, price=price, sold=np.where(votes >= 2, "yes", "no")).to_csv(
        folder / f"listings-{seed}.csv", index=False
    )
    return folder / f"listings-{seed}.csv"
