"""Store the baselines that a study lacks. scikit-learn is imported only then."""

from automl.data.dataset import Prepared
from automl.store.study import StoredStudy


def store_baselines(study: StoredStudy, prepared: Prepared) -> None:
    stored = study.baselines()
    if study.definition.data.traits.has_baselines and not (stored and stored[0].left_out):
        from automl.final.baselines import score_baselines

        study.save_baselines(score_baselines(study.definition.metric, prepared.dataset, prepared.test))
