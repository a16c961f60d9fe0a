"""Tell work that keeps killing its process from work that is only unlucky."""

from dataclasses import dataclass


@dataclass
class Kills:
    """Those in a row without progress. `progress` is any value that changes when some of the work is stored."""

    _progress: object = None
    _count: int = 0

    def at(self, progress: object) -> int:
        return self._count if progress == self._progress else 0

    def add(self, progress: object) -> None:
        self._progress, self._count = progress, self.at(progress) + 1
