"""Which embeddings a new study can afford, in time and in parameters, and what it would take to have the rest."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from automl.data.encoders import contents, files
from automl.data.encoders.kept import missing_share
from automl.machine import usable_cores
from automl.spec.contents import PATCH, Embedding, Encoder, Family
from automl.spec.settings import Settings

_TEXT_SHARE, _IMAGE_SHARE = 0.4, 0.65  # of the timeout, for all encoding up to and with this column
_NETWORKS = 1_000_000  # parameters that a suggested --max-parameters leaves for the networks
_LEAST_NETWORKS = 100_000
_LADDER = ((256, 2), (256, 1), (196, 1), (169, 1), (144, 1), (121, 1), (100, 1), (81, 1), (64, 1), (49, 1))
_GOOD_PATCHES = 144  # which a suggested --timeout allows, and a study without one gets at least
_SAMPLE = 100
_MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

Image = Path | np.ndarray


@dataclass
class Allowance:
    settings: Settings
    seconds: float  # that the search will have
    has_timeout: bool = True  # else `seconds` is only a guide
    growth: float = 1.0  # all rows, over those of the data without its separate test data

    notes: list[str] = field(default_factory=list)
    remedy: dict[str, int] | None = None  # the options with which a new study would have all, if this one has not
    _spent: float = 0.0
    _missed: float = 0.0  # seconds
    _encoders: dict[Family, Encoder | None] = field(default_factory=dict)
    _used: set[Encoder] = field(default_factory=set)

    @property
    def parameters_left(self) -> float:
        return (self.settings.max_parameters or math.inf) - sum(encoder.parameters for encoder in self._used)

    def for_texts(self, what: str, texts: Sequence[str]) -> Embedding | None:
        encoder = self._encoder("bert", self.settings.text_encoder)
        if encoder is None:
            return None
        embedding, model, sample = Embedding(encoder=encoder), files.loaded(encoder), _sample(texts)
        usual = sorted(sample, key=len)[len(sample) // 2][:1000]
        batch = [usual] * math.ceil(600 / model.count_tokens(usual))
        per_token = _seconds(lambda: model.vectors(batch)) / sum(map(model.count_tokens, batch))
        starts = [text[:10_000] for text in sample]
        tokens = sum(map(model.count_tokens, starts)) / sum(map(len, starts)) * sum(map(len, texts))
        seconds = self.growth * tokens * per_token * missing_share(embedding, sample) / usable_cores()
        if self.has_timeout and self._spent + seconds > _TEXT_SHARE * self.seconds:
            self._lacks_time(what, encoder, seconds, _TEXT_SHARE)
            return None
        self._spent += seconds
        self._used.add(encoder)
        letters = "".join(filter(str.isalpha, "".join(starts)))
        if not self.settings.text_encoder and sum(map(str.isascii, letters)) < len(letters) / 2:
            self.notes.append(f"The encoder knows English. For {what}, --text-encoder {_MULTILINGUAL} does better.")
        return embedding

    def for_images(
        self, what: str, sample: Sequence[Image], count: int, deep_range: tuple[float, float] | None
    ) -> Embedding | None:
        """The finest that fits. `sample` has some readable ones of the `count` images."""
        encoder = self._encoder("dinov2", self.settings.image_encoder)
        if encoder is None:
            return None
        side = self.settings.image_size
        ladder = [(max(1, round(side / PATCH)) ** 2, views) for views in (2, 1)] if side else _LADDER
        choices = [
            Embedding(encoder=encoder, patches=patches, views=views, deep_range=deep_range) for patches, views in ladder
        ]
        per_image = _image_seconds(choices[-1], sample)
        seconds = {
            each: self.growth * count * per_image(each) * missing_share(each, sample) / usable_cores()
            for each in choices
        }
        good = next((each for each in choices if each.patches <= _GOOD_PATCHES and each.views == 1), choices[-1])
        for each in choices:
            if self._spent + seconds[each] <= _IMAGE_SHARE * self.seconds or (each == good and not self.has_timeout):
                self._spent += seconds[each]
                self._used.add(encoder)
                return each
        self._lacks_time(what, encoder, seconds[good], _IMAGE_SHARE)
        return None

    def _encoder(self, family: Family, wanted: str | None) -> Encoder | None:
        if family not in self._encoders:
            is_off = wanted == "none" or self.settings.space.get("pretrained") == (False,)
            self._encoders[family] = None if is_off else self._found(family, wanted)
        return self._encoders[family]

    def _found(self, family: Family, wanted: str | None) -> Encoder | None:
        from automl.data.encoders.hub import OutOfReach

        try:
            encoder = files.find(family, wanted)
        except OutOfReach as error:
            self._lacks(f"{error}, so this study goes without that encoder.")
            return None
        if encoder.parameters + _LEAST_NETWORKS <= self.parameters_left:
            return encoder
        others = (self.remedy or {}).get("max_parameters") or _NETWORKS + sum(
            each.parameters for each in self._encoders.values() if each
        )
        self._lacks(
            f"{encoder.name} has {encoder.parameters:,} parameters, too many for --max-parameters, so this study goes "
            "without that encoder.",
            max_parameters=_rounded_up(others + encoder.parameters),
        )
        return None

    def _lacks_time(self, what: str, encoder: Encoder, seconds: float, share: float) -> None:
        self._missed += seconds
        timeout = _rounded_up(1.25 * (self._spent + self._missed) / share)
        self._lacks(
            f"{encoder.name} would take about {seconds:,.0f} s on {what}, too much of the timeout, so this study goes "
            "without it there.",
            timeout=max(timeout, (self.remedy or {}).get("timeout", 0)),
        )

    def _lacks(self, note: str, **options: int) -> None:
        self.notes.append(note)
        self.remedy = {**(self.remedy or {}), **options}


def _image_seconds(measured: Embedding, sample: Sequence[Image]) -> Callable[[Embedding], float]:
    """One image's time on one core for any embedding, from the time that a few take."""
    assert measured.encoder
    few, model = _sample(sample, 5), files.loaded(measured.encoder)
    square = np.zeros((10 * PATCH, 10 * PATCH, 3), np.uint8)
    decoding = _seconds(lambda: [contents.scaled(measured, image) for image in few]) / len(few)
    per_unit = _seconds(lambda: model.vectors([square] * 4)) / (4 * _units(100))

    def seconds(embedding: Embedding) -> float:
        return decoding + embedding.views * per_unit * _units(0.95 * embedding.patches)  # few shapes use every patch

    return seconds


def _units(patches: float) -> float:
    """Attention grows with the square."""
    return patches * (1 + patches / 1500)


def _seconds(work: Callable[[], Any]) -> float:
    """Of the processor, which is the same while another program starts beside it. The first call is slower."""
    times = []
    for _ in range(3):
        began = time.thread_time()
        work()
        times.append(time.thread_time() - began)
    return min(times)


def _sample(items: Sequence[Any], count: int = _SAMPLE) -> list[Any]:
    return [items[index] for index in range(0, len(items), math.ceil(len(items) / count))]


def _rounded_up(value: float) -> int:
    """To two digits."""
    step = 10 ** max(0, math.floor(math.log10(max(value, 1))) - 1)
    return math.ceil(value / step) * step
