"""Where the user named no group, time or test data: find the split that cannot flatter."""

import shlex
from typing import NamedTuple

import numpy as np
import pandas as pd

from automl.data.examples import Examples
from automl.data.split import drift
from automl.data.split.entities import is_entity
from automl.data.split.probe import Probe, as_numbers
from automl.data.split.structure import Structure, group_codes, merged
from automl.spec.settings import Settings

_MOST_TRIED = 5  # of groups, and of times


class Candidate(NamedTuple):
    structure: Structure
    group: str | None = None
    time: str | None = None

    def reason(self, entities: list[str], missed: str | None) -> str:
        """`missed` is a time that drifts, and by which no split was possible."""
        causes, ways = [], ["--split random"]
        if self.time:
            causes.append(f"by the time {self.time!r}, as rows near in time share what no other column explains")
        if self.group:
            causes.append(f"by the group {self.group!r}, as the same ones come back in several rows")
        if entities:
            kept = shlex.quote(self.group or entities[0])
            ways.insert(0, f"--categorical {kept} to predict for the same ones again")
        if causes:
            return f"Split {', and '.join(causes)}. Otherwise pass {', or '.join(ways)}."
        if missed or entities:
            return (
                f"Split at random, as a split by {missed or entities[0]!r} would leave too little to learn from. "
                "The score may not hold on new data."
            )
        if self.structure.groups is not None:
            return "Split at random, with the copies of a row on one side. Otherwise pass --split random."
        return "Split at random, as no repeated id, copy or drift over time shows. Otherwise pass --group or --time."


def entity_columns(data: Examples, settings: Settings) -> list[str]:
    table, answers = data.raw.table, as_numbers(data.answers.values)[:, 0].astype(float)
    kept = {table.find(name) for _, names in settings.forced_kinds.values() for name in names}
    names = [name for name in table.frame if name not in (data.target, data.raw.path_column)]
    found = [name for name in names if name not in kept and is_entity(table.frame[name], answers)]
    if not found or data.raw.has_images:
        return found
    dropped = {table.find(name) for name in settings.drop}
    others = (data.survey.as_found(name) for name in names if name not in found and name not in dropped)
    has_other_input = any(read and len(pd.unique(read.values)) > 1 for read in others)
    return found if has_other_input else []


def candidates(data: Examples, plain: Structure, entities: list[str], settings: Settings) -> list[Candidate]:
    """The least flattering first, and `plain` last."""
    names = [name for name in data.raw.table.frame if name not in (data.target, *entities)]
    times = drift.time_columns(data.survey, names)
    by_group = [
        Candidate(plain._replace(groups=merged(group_codes(data.raw.table, name), plain.groups)), group=name)
        for name in entities[:_MOST_TRIED]
    ]
    if not times and len(by_group) < 2:
        return [*by_group, Candidate(plain)]

    probe = _probe(data, plain, names, settings)
    drifts = [found for name in list(times)[:_MOST_TRIED] if (found := drift.drift(probe, name, times[name]))]
    if not drifts:
        return [*_worst_first(probe, by_group), Candidate(plain)]
    time = max(drifts, key=lambda found: found.shared)
    order = np.nan_to_num(time.times, nan=-np.inf)  # a row without a time is only trained on
    by_time = Candidate(plain._replace(groups=None, times=order), time=time.name)  # a true copy has the same time
    ranked = _worst_first(probe, [*by_group, by_time])
    best_group = next((each for each in ranked if each.group), None)
    if best_group:
        ranked.insert(0, Candidate(best_group.structure._replace(times=order), best_group.group, time.name))
    return [*ranked, Candidate(plain)]


def _probe(data: Examples, plain: Structure, names: list[str], settings: Settings) -> Probe:
    dropped = {data.raw.table.find(name) for name in settings.drop}
    inputs = [name for name in names if name not in dropped and data.raw.kind == "rows"]
    values = {name: read.values for name in inputs if (read := data.survey.as_found(name))}
    originals = np.arange(len(data)) if plain.groups is None else np.unique(plain.groups, return_index=True)[1]
    return Probe.of(values, data.answers.values, originals)


def _worst_first(probe: Probe, rivals: list[Candidate]) -> list[Candidate]:
    """By the quick model's error on the same rows: the latest ones, if a time is among the rivals."""
    if len(rivals) < 2:
        return rivals
    probe = probe.sample()
    judged = np.ones(len(probe.rows), bool)
    for rival in rivals:
        if rival.structure.times is not None:
            times = rival.structure.times[probe.rows]
            judged = times >= np.quantile(times, 0.8, method="higher")

    def error(rival: Candidate) -> float:
        if rival.time or rival.structure.groups is None:
            return float(probe.errors(judged).mean())
        return float(probe.errors_by_group(rival.structure.groups)[judged].mean())

    return sorted(rivals, key=error, reverse=True)
