"""Default CatBoost on raw rows. As a script, it stands behind automl's own server in place of an export's network."""

import sys
from pathlib import Path

import pandas as pd
from catboost import CatBoostClassifier

import automl
from automl.predictor.predictor import Answered
from automl.serving.server import Server


class Trees:
    def __init__(self, folder, export):
        ours = automl.load(Path(folder, export))
        self.encoding, self.target = ours.encoding, ours.target
        self.is_number = {column.name: column.kind == "number" for column in ours.encoding.columns}
        rows = pd.read_csv(Path(folder, "train.csv"), dtype=str, keep_default_na=False).to_dict("records")
        categories = [place for place, is_number in enumerate(self.is_number.values()) if not is_number]
        self.model = CatBoostClassifier(cat_features=categories, verbose=0, allow_writing_files=False)
        self.model.fit(self.cells(rows), [row[self.target.name] for row in rows])

    def cells(self, rows):
        return [
            [_number(row[name]) if is_number else str(row[name]) for name, is_number in self.is_number.items()]
            for row in rows
        ]

    def from_lists(self, rows):
        """Its quickest way."""
        return self.model.predict_proba(self.cells(rows))

    def from_frame(self, rows):
        """Its usual way."""
        return self.model.predict_proba(pd.DataFrame(self.cells(rows), columns=list(self.is_number)))

    def answer(self, rows, keep, **options):
        labels = self.model.classes_.tolist()
        names = [f"probability_{label}" for label in labels]
        return Answered(
            [
                {"prediction": labels[chances.argmax()], **dict(zip(names, chances.tolist(), strict=True))}
                for chances in self.predict(rows)
            ],
            [],
        )


def _number(cell):
    return float(str(cell).strip() or "nan")


if __name__ == "__main__":
    folder, export, way = sys.argv[1:]
    trees, server = Trees(folder, export), Server("127.0.0.1", 0, lambda note: print(note, file=sys.stderr))
    trees.predict = getattr(trees, way)
    server.use(export, trees)
    server.run()
