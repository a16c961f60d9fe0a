"""What our studies seem to have in the dashboard, beyond what Optuna stores.

It is made when asked for, so it is never out of date and nothing is written.
"""

import contextlib
import copy
import shlex
import zipfile
from typing import Any, BinaryIO, NamedTuple

import bottle
import optuna_dashboard
from optuna.trial import FrozenTrial, TrialState

from automl.errors import InputError
from automl.report import facts, plain
from automl.report.figures import model, search
from automl.search.mirror import scratch_study
from automl.spec.result import number
from automl.store import catalogue
from automl.store.artifacts import ArtifactStore
from automl.store.database import Database
from automl.store.records import own_trials
from automl.store.study import StoredStudy
from automl.study.summary import Summary

_FIGURES = {
    "Confusion matrix, on test rows": model.confusion,
    "Probabilities against what came true, on test rows": model.reliability,
    "Gains, on test rows": model.found,
    "Residuals, on test rows": model.residuals,
    "Precision and recall by threshold": model.by_threshold,
    "Training of the leading member": model.curves,
    "The final model against time": search.gains,
    "Score against width, by activation": search.width_by_activation,
    "Score against size": search.size,
}


class _Made(NamedTuple):
    state: object  # that it was made from
    user_attrs: dict[str, Any]
    system_attrs: dict[str, Any]


class Additions:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._ours: dict[str, StoredStudy] = {}  # which remember their finished trials
        self._made: dict[str, _Made] = {}

    def storage(self) -> Any:
        """Optuna's, with the result among a study's attributes, and a command among each trial's."""
        storage: Any = self._database.storage
        stored_studies, stored_trials = storage.get_all_studies, storage.get_all_trials

        def all_studies() -> list[Any]:
            studies = stored_studies()
            for study in studies:
                is_on_screen = bottle.request.path == f"/api/studies/{study._study_id}"
                if is_on_screen and (made := self._made_for(study._study_id)):
                    study.user_attrs = made.user_attrs | study.user_attrs
                    study.system_attrs = made.system_attrs | study.system_attrs  # the user's own note wins
            return studies

        def all_trials(study_id: int, *arguments: Any, **options: Any) -> list[FrozenTrial]:
            trials, name = (
                list(stored_trials(study_id, *arguments, **options)),
                storage.get_study_name_from_id(study_id),
            )
            for place, trial in enumerate(trials):
                if trial.state == TrialState.COMPLETE and own_trials([trial]):
                    trials[place] = copy.copy(trial)
                    trials[place].user_attrs = trial.user_attrs | {
                        "to predict": self.export_command(name, trial.number)
                    }
            return trials

        storage.get_all_studies, storage.get_all_trials = all_studies, all_trials
        return storage

    def headline(self, study_id: int) -> str:
        study = self._study(study_id)
        if study is None:
            return ""
        if result := study.result():
            return f"Final model: test {facts.score_phrase(result.test, study.definition.metric, has_baseline=False)}"
        return "There is no test score yet. The end of a run stores it."

    def export_command(self, study: str, trial: int) -> str:
        words = ["automl", "export", "--study", study, "--trial", str(trial), "--output", "model"]
        return shlex.join([*words, "--storage", self._database.address.url])

    def _study(self, study_id: int) -> StoredStudy | None:
        with contextlib.suppress(KeyError, InputError):  # there is none, or it is another program's
            study = catalogue.get_study(self._database, self._database.storage.get_study_name_from_id(study_id))
            return self._ours.setdefault(study.key, study)
        return None

    def _made_for(self, study_id: int) -> _Made | None:
        study = self._study(study_id)
        if study is None:
            return None
        summary = Summary.of(study)
        state = summary.counts["complete"], summary.result, summary.baselines
        if study.key not in self._made or self._made[study.key].state != state:
            self._made[study.key] = _Made(state, _attributes(summary), _note_and_figures(summary))
        return self._made[study.key]


class Downloads(ArtifactStore):
    """A trial's `.keras` file is a zip archive, and gets a page that says how to predict with it."""

    def __init__(self, database: Database, additions: Additions) -> None:
        super().__init__(database)
        self._additions = additions

    def open_reader(self, artifact_id: str) -> BinaryIO:
        content = super().open_reader(artifact_id)
        place, storage = bottle.request.url_args, self._database.storage
        if "trial_id" in place and zipfile.is_zipfile(content):
            name, trial = storage.get_study_name_from_id(place["study_id"]), storage.get_trial(place["trial_id"])
            command = self._additions.export_command(name, trial.number)
            with zipfile.ZipFile(content, "a") as archive:
                if "model.weights.h5" in archive.namelist():  # and no upload of the user's
                    archive.writestr("README.txt", f"This network takes encoded rows. For raw input:\n\n{command}\n")
        content.seek(0)
        return content


def _attributes(summary: Summary) -> dict[str, Any]:
    definition, result = summary.definition, summary.result
    attributes = {"data": " ".join(facts.data_sentences(definition))}
    if result is None:
        return attributes
    return {
        "final test score": facts.score_phrase(result.test, definition.metric),
        "in plain words": plain.headline(summary),
        **{f"test {name}": number(value) for name, value in result.test.metrics.items()},
        "final model": facts.model_sentence(summary),
        **attributes,
    }


def _note_and_figures(summary: Summary) -> dict[str, Any]:
    scratch, metric = scratch_study("minimize"), summary.definition.metric
    lines = [" ".join(facts.data_sentences(summary.definition))]
    if summary.result:
        others = "; ".join(f"{name} {number(value)}" for name, value in facts.comparison(summary))
        score = f"Test {facts.score_phrase(summary.result.test, metric)}"
        lines = [plain.headline(summary), score, facts.model_sentence(summary), *lines]
        if summary.baselines:
            lines.append(f"On the same test rows: {others}.")
    optuna_dashboard.save_note(scratch, "\n\n".join(map(facts.markdown, [*lines, *plain.cautions(summary)])))
    for title, make in _FIGURES.items():
        if figure := make(summary):
            margins = {"t": 90, "l": 70, "r": 40, "b": 60}
            figure.update_layout(
                title={"text": title, "y": 0.95}, margin=margins, height=max(450, figure.layout.height)
            )
            optuna_dashboard.save_plotly_graph_object(scratch, figure, graph_object_id=make.__name__)
    return scratch._storage.get_study_system_attrs(scratch._study_id)
