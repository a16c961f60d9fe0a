"""How a text or an image is represented by what it holds: as a bag of terms, or by a pretrained encoder."""

from typing import Literal

from automl.spec.frozen import Frozen

Family = Literal["bert", "dinov2"]

THUMBNAIL_SIDE = 16
PATCH = 14  # pixels a side, in all of DINOv2


class Vocabulary(Frozen):
    """The terms of a bag that training kept. A term is a number: the hash of an n-gram, or a sparse matrix's column."""

    size: int
    limit: int  # that `size` had to keep to
    packed: str  # the terms and a weight for each, as `data.bags.vocabulary` packs them
    entries: float  # in a row's bag, on average
    pairs: int = 0  # the last so many terms are pairs of words
    has_characters: bool = False  # as n-grams, beside words and pairs of them


class Encoder(Frozen):
    """A pretrained model. Its checksum covers every file that decides its outputs."""

    name: str  # on the model hub, or of its folder
    revision: str | None  # None when it came from a folder, and the study holds its files
    checksum: str
    family: Family
    size: int  # of its vectors
    parameters: int
    licence: str | None


class Embedding(Frozen):
    """How each value becomes a vector."""

    encoder: Encoder | None  # None gives the pixels of an image's thumbnail

    # Of images alone.
    patches: int = 0  # the most that the encoder sees of one, whatever its shape
    views: int = 1  # the second is the mirror image
    deep_range: tuple[float, float] | None = None  # black and white, where a value is more than a byte

    @property
    def is_of_images(self) -> bool:
        return self.encoder is None or self.encoder.family == "dinov2"

    @property
    def size(self) -> int:
        """Of one view."""
        return self.encoder.size if self.encoder else 3 * THUMBNAIL_SIDE**2

    @property
    def description(self) -> str:
        if self.encoder is None:
            return f"thumbnails of {THUMBNAIL_SIDE} x {THUMBNAIL_SIDE} pixels"
        words = f"features from {self.encoder.name}"
        if self.patches:
            side = round(PATCH * self.patches**0.5)
            words += f", at about {side} x {side} pixels in their own shape"
        return f"{words}, and mirrored too" if self.views > 1 else words
