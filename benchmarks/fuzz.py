"""Feed one of our readers mutated input, guided by coverage. Each input must end in a result or an `InputError`.

Anything else is printed once for each place in the code, and so is an input that takes more than `SLOW` seconds.
"""

import argparse
import contextlib
import functools
import json
import os
import shutil
import sys
import tempfile
import time
import traceback
import warnings
from pathlib import Path

import atheris
import numpy as np
import pandas as pd
from command import ROOT

sys.path.append(str(ROOT))  # last, so that automl itself is the installed one

with atheris.instrument_imports(include=["automl"], enable_loader_override=False):
    import automl
    from automl.data.columns import KINDS, detect
    from automl.data.columns.kind import Fitted, Sample
    from automl.data.inputs.columns import fit_column
    from automl.data.read.table import Table
    from automl.errors import InputError
    from automl.predictor.export import load_export
    from automl.search import space
    from automl.spec.encoding import Column
    from automl.study.asking.options import Options
    from automl.study.asking.request import resolve
    from automl.study.asking.study_files import read_study_file
    from automl.study.defining import define
    from automl.study.loading import load_data

from automl.spec.space import PARAMETERS
from tests.support import customers, prepared, read_inputs

SLOW = 5
SPELLINGS = {
    "number": "12|-3.5|1,234.56|1.234,56|3.750|1e5|$5|(12)|5-|12 %|39.1 mm|1 000|.5|inf|1e308|-1e308|1e-320|\uff11",
    "date": "2024-01-31|31/01/2024|01/02/24|1.2.2024|Jan 5, 2021|Mon, 5th Feb 21|2021-W53|Q1 2020|20240131|45000.5|"
    "2024-01-31T10:00:00.123456789+02:00|0001-01-01|9999-12-31|1677-09-21 00:12|3/4/2021 5:06 PM|2024-02",
    "duration": "1:02:10|5:30|0 days 00:40:10|1h 30m|PT90M|-1 day, 23:00:00|4.02:59:11|2 years and 3 months|1,5 s|7ms",
    "time of day": "17:30|5 pm|12:00:01.5 a.m.|08:15 Uhr|23:59Z|1:05+02:00",
}
PIECES = [
    *"0123456789.,:;-+/ %$()eETZ\"'\\|\t\n\r\0",
    *"\ufeff\u00a0\u2212\u0663\u00b2\u0130\u017f\u212a\U0001d7d9\u00e9\x1f\x85",
    *("00", "99", "9" * 20, "9" * 400, "e999", "nan", "NA", "Total", "", "am", "Feb", " UTC", "+99:99", "1900"),
]
VALUES = [
    *(None, True, False, 0, 1, -1, 2, 7, 10**30, 10**400, 0.5, -0.5, 1e308, 1e-320, float("nan"), float("inf")),
    *("", " ", "x", "\0", "~nobody/x", "../x", "a" * 5000, "plan", "churn", "spend", "joined", "grid", "number"),
    *([], [1], ["x"], [[]], [1, 2, 3], ["plan", "fee"], [{}], [{"depth": 1}], {}, {"x": 1}),
    *({"low": 1, "high": 4}, {"low": 0.0, "high": float("inf")}, {"low": 1, "high": 1, "log": "x"}),
]
OF_THE_MACHINE = {"source", "data", "test_data", "storage", "cluster", "text_encoder", "image_encoder", "learn_from"}
TABLE = customers(60).assign(plan=lambda rows: rows.plan.where(rows.index % 9 > 0, 'a "b", c'))


class Choices(atheris.FuzzedDataProvider):
    def below(self, count):
        return self.ConsumeIntInRange(0, count - 1)

    def one(self, options):
        return options[self.below(len(options))]

    def mutated(self, text, most=4):
        for _ in range(self.below(most)):
            start = self.below(len(text) + 1)
            piece = self.one(PIECES) if self.below(8) < 7 else self.ConsumeUnicodeNoSurrogates(3)
            text = text[:start] + piece + text[start + self.below(3) :]
        return text


def cells(kinds, choose, case):
    """A column is detected, read, fitted and applied. Then further cells are read as a file, and one by one."""
    name = choose.one(kinds)
    spellings = SPELLINGS[name].split("|")
    case["training"], case["later"] = (
        [choose.mutated(choose.one(spellings)) for _ in range(1 + choose.below(4))] for _ in range(2)
    )
    case["kind"], kind = name, KINDS[name]
    training, later = (Table(pd.DataFrame({"x": case[part]}, dtype="str"), "t.csv") for part in ("training", "later"))
    detect(Sample(training.frame["x"]))
    read = kind.read(training, "x", Column(name="x", kind=name, placeholders=None))
    fitted = fit_column(read.column, read.values, plain=bool(choose.below(2)))
    if isinstance(fitted, Fitted):
        column = fitted.column
        kind.describe(column)
        assert all(np.isfinite(list(scale.model_dump().values())).all() for scale in column.scales.values())
        for values in (
            read.values,
            kind.read_apart(column, case["later"]).values,
            kind.read(later, "x", column).values,
        ):
            assert not np.isnan(kind.apply(column, values).numbers).any()


def titles(choose, case):
    """A file with lines above and below its table starts a study, and is then read as new rows."""
    separator, target = choose.one(",;\t|"), choose.one(["churn", "spend"])
    columns = [[*TABLE], [target, "fee", "plan"], ["fee", target]][choose.below(3)]
    lines = TABLE[columns].to_csv(index=False, sep=separator).splitlines()
    total = separator.join(["Total", *[f"{TABLE.spend.sum():.2f}"] * (len(columns) - 1)])
    usual = ["Customers, 2024", "", separator * (len(columns) - 1), total, '"Source: x"', "sep=;", *lines[:2]]
    above, below = ([choose.mutated(choose.one(usual)) for _ in range(choose.below(4))] for _ in range(2))
    row = choose.below(3)
    lines[row] = choose.mutated(lines[row], 2)
    case.update(above=above, below=below, changed=lines[row], row=row, columns=columns, target=target)
    case.update(
        separator=separator, end=choose.one(["\n", "\r\n", "\r"]), codec=choose.one(["utf-8", "utf-16", "cp1252"])
    )
    Path("t.csv").write_bytes(case["end"].join([*above, *lines, *below]).encode(case["codec"], "replace"))
    found = prepared(Path("t.csv"), target=target, split="random")
    assert np.isfinite(found.dataset.answers).all()
    read_inputs(Path("t.csv"), found.definition.encoding)


def in_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {in_toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(in_toml, value))}]"
    return "1979-05-27" if value is None else repr(value) if isinstance(value, float) else json.dumps(value)


def study_files(choose, case):
    """As far as the first trial's parameters. A file that names other data or another machine is only read."""
    options = {"target": "churn"} | {
        choose.one([*Options.model_fields]): choose.one(VALUES) for _ in range(choose.below(3))
    }
    if choose.below(2):
        options |= choose.one([{"sampler": "grid"}, {"training": "plain"}, {"target": "spend"}, {}])
        entries = {choose.one([*PARAMETERS, "width_1"]): choose.one(VALUES) for _ in range(1 + choose.below(2))}
        options |= choose.one(
            [
                {"space": entries},
                {"queue": [entries]},
                {"cut": {"at": choose.one(VALUES), "below": "a", "above": choose.one(VALUES)}},
            ]
        )
    text = "\n".join(f"{key} = {in_toml(value)}" for key, value in options.items())
    case["text"] = text = choose.mutated(text) if choose.below(4) == 3 else text
    Path("s.toml").write_text(text, "utf-8")
    if not read_study_file(Path("s.toml")).options.model_fields_set & OF_THE_MACHINE:
        request = resolve("s.toml", Options(), TABLE, use_storage=False)
        definition = define(request, load_data(request))
        definition.recipe(space.fitted(definition, definition.recipes[0] if definition.recipes else {}))


@functools.cache
def exports():
    """Each with its manifest and rows to predict: two of today, and one of format version 1."""
    found = []
    for target in ("churn", "spend"):
        automl.optimize(target, customers(), target=target, trials=1, space={"epochs": 1}).export(target)
        found.append((target, customers(5).to_dict("records")))
    old = ROOT / "tests/fixtures/1"
    shutil.copytree(old / "export", "old")
    found.append(("old", pd.read_csv(old / "rows.csv").head().to_dict("records")))
    return [(Path(name), Path(name, "model.json").read_text(), rows) for name, rows in found]


def manifests(choose, case):
    folder, text, rows = choose.one(exports())
    case["export"], values = folder.name, json.loads(text)
    for _ in range(choose.below(3)):
        holder, path = values, [choose.one([*values])]
        while isinstance(inner := holder[path[-1]], dict | list) and inner and choose.below(6):
            holder = inner
            path.append(choose.one([*inner] if isinstance(inner, dict) else range(len(inner))))
        if choose.below(5):
            holder[path[-1]] = case[str(path)] = json.loads(json.dumps(choose.one(VALUES)))
        else:
            case[str(path)] = f"without {str(holder.pop(path[-1]))[:20]}"
    text = json.dumps(values)
    (folder / "model.json").write_text(choose.mutated(text) if choose.below(8) == 7 else text, "utf-8")
    predictor = load_export(folder)
    for use in ({}, {"interval": 0.9}, {"explain": 2}, {"decide": "recall=0.9"}):
        with contextlib.suppress(InputError):
            predictor.answer(rows, **use)
    predictor.predict_frame(pd.DataFrame(rows))


READERS = {
    "numbers": functools.partial(cells, ["number"]),
    "dates": functools.partial(cells, ["date"]),
    "durations": functools.partial(cells, ["duration", "time of day"]),
    **{reader.__name__: reader for reader in (titles, study_files, manifests)},
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reader", choices=READERS)
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--seed", type=int, default=1)
    given, counts, places = parser.parse_args(), dict.fromkeys(("results", "refusals", "faults"), 0), set()

    def report(place, finding, case):
        counts["faults"] += 1
        if place not in places:
            places.add(place)
            print(f"{place}: {finding[:200]}\n    {ascii(case)[:900]}", flush=True)

    def try_one(content):
        case, began = {}, time.process_time()
        try:
            READERS[given.reader](Choices(content), case)
            counts["results"] += 1
        except InputError:
            counts["refusals"] += 1
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            ours = [frame for frame in frames if "/automl/" in frame.filename] or frames
            report(f"{Path(ours[-1].filename).name}:{ours[-1].lineno} {type(error).__name__}", str(error), case)
        if time.process_time() - began > SLOW:
            report("slow", f"{time.process_time() - began:.0f} s", case)
        if time.monotonic() > end:
            print(f"{given.reader}: " + ", ".join(f"{count:,} {name}" for name, count in counts.items()), flush=True)
            shutil.rmtree(scratch)
            os._exit(bool(places))  # libFuzzer takes any other way out for a crash

    warnings.simplefilter("ignore")
    os.chdir(scratch := tempfile.mkdtemp())
    if given.reader == "manifests":
        load_export(exports()[-1][0])  # which imports TensorFlow, and would count as slow
    end = time.monotonic() + given.seconds
    flags = [
        f"-seed={given.seed}",
        "-max_len=200",
        "-len_control=0",
        "-verbosity=0",
        "-timeout=120",
        "-rss_limit_mb=4096",
    ]
    atheris.Setup([sys.argv[0], *flags], try_one)
    atheris.Fuzz()


main()
