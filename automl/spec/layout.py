"""Where each column's values stand in an encoded row."""

from dataclasses import dataclass
from typing import NamedTuple

from automl.spec.encoding import TableEncoding
from automl.spec.recipe import Bag, Shape, Vectors


class Slots(NamedTuple):
    """One column's positions."""

    numbers: range
    flags: range
    codes: range
    vectors: range
    terms: range  # in the row's bag

    @property
    def positions(self) -> list[int]:
        """Those of its numbers, flags and codes."""
        return [*self.numbers, *self.flags, *self.codes]


@dataclass(frozen=True)
class Layout:
    """A row is `numbers` scaled numbers, `flags` values of 0 or 1, a code for each entry of `levels`, then `vectors`.

    The terms of `bags` stand apart from it, in a sparse row.
    """

    numbers: int
    flags: int
    levels: tuple[int, ...]  # how many values each code can take. 0 stands for an unknown value
    integer_codes: tuple[int, ...]  # the entries of `levels` that repeat a number as a category
    vectors: tuple[Vectors, ...]
    bags: tuple[Bag, ...]
    slots: dict[str, Slots]  # by column

    @classmethod
    def of(cls, encoding: TableEncoding) -> Layout:
        columns = encoding.columns
        numbers = sum(len(column.scales) for column in columns)
        flags = sum(column.marks_missing + len(column.words) for column in columns)
        codes = sum(bool(column.levels) + len(column.whole_numbers) for column in columns)
        levels: list[int] = []
        integer_codes, vectors, bags, slots = [], [], [], {}
        last = Slots(range(0), range(numbers), range(numbers + flags), range(numbers + flags + codes), range(0))
        for column in columns:
            vocabulary, embedding = column.vocabulary, column.embedding
            has_rival = len(columns) > 1 or bool(vocabulary and embedding)
            if vocabulary:
                # Where every value is a level, validation cannot show what n-grams do for a new one.
                is_optional = has_rival and (not column.levels or column.open_ended)
                code = len(levels) if column.levels else None
                bags.append(
                    Bag(
                        size=vocabulary.size,
                        entries=vocabulary.entries,
                        pairs=vocabulary.pairs,
                        code=code,
                        is_optional=is_optional,
                    )
                )
            if embedding:
                vectors.append(Vectors(size=embedding.size, views=embedding.views, is_optional=has_rival))
            if column.levels:
                levels.append(len(column.levels) + 1)
            for values in column.whole_numbers.values():
                integer_codes.append(len(levels))
                levels.append(len(values) + 1)
            last = slots[column.name] = Slots(
                numbers=_after(last.numbers, len(column.scales)),
                flags=_after(last.flags, column.marks_missing + len(column.words)),
                codes=_after(last.codes, bool(column.levels) + len(column.whole_numbers)),
                vectors=_after(last.vectors, embedding.views * embedding.size if embedding else 0),
                terms=_after(last.terms, vocabulary.size if vocabulary else 0),
            )
        return cls(numbers, flags, tuple(levels), tuple(integer_codes), tuple(vectors), tuple(bags), slots)

    @property
    def plain_size(self) -> int:
        """Without the vectors."""
        return self.numbers + self.flags + len(self.levels)

    @property
    def size(self) -> int:
        return self.plain_size + sum(each.views * each.size for each in self.vectors)

    def shape(self, outputs: int, members: int) -> Shape:
        return Shape(
            kind="rows",
            inputs=(self.size,),
            outputs=outputs,
            members=members,
            numbers=self.numbers,
            flags=self.flags,
            levels=self.levels,
            integer_codes=self.integer_codes,
            vectors=self.vectors,
            bags=self.bags,
        )


def _after(before: range, count: int) -> range:
    return range(before.stop, before.stop + count)
