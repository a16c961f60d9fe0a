"""Where each column's values stand in an encoded row."""

from dataclasses import dataclass
from typing import NamedTuple

from automl.spec.encoding import TableEncoding
from automl.spec.recipe import Shape


class Slots(NamedTuple):
    """One column's positions."""

    numbers: range
    flags: range
    codes: range

    @property
    def positions(self) -> list[int]:
        return [*self.numbers, *self.flags, *self.codes]


@dataclass(frozen=True)
class Layout:
    """A row is `numbers` scaled numbers, then `flags` values of 0 or 1, then one code for each entry of `levels`."""

    numbers: int
    flags: int
    levels: tuple[int, ...]  # how many values each code can take. 0 stands for an unknown value
    integer_codes: tuple[int, ...]  # the entries of `levels` that repeat a number as a category
    slots: dict[str, Slots]  # by column

    @classmethod
    def of(cls, encoding: TableEncoding) -> "Layout":
        numbers = sum(len(column.scales) for column in encoding.columns)
        flags = sum(column.marks_missing + len(column.words) for column in encoding.columns)
        levels: list[int] = []
        integer_codes, slots = [], {}
        next_number, next_flag, next_code = 0, numbers, numbers + flags
        for column in encoding.columns:
            if column.levels:
                levels.append(len(column.levels) + 1)
            for values in column.whole_numbers.values():
                integer_codes.append(len(levels))
                levels.append(len(values) + 1)
            own = Slots(
                numbers=range(next_number, next_number + len(column.scales)),
                flags=range(next_flag, next_flag + column.marks_missing + len(column.words)),
                codes=range(next_code, numbers + flags + len(levels)),
            )
            slots[column.name] = own
            next_number, next_flag, next_code = own.numbers.stop, own.flags.stop, own.codes.stop
        return cls(numbers, flags, tuple(levels), tuple(integer_codes), slots)

    @property
    def size(self) -> int:
        return self.numbers + self.flags + len(self.levels)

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
        )
