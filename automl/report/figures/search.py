"""Figures of the trials."""

import warnings
from typing import Any

import numpy as np
import optuna
import plotly.graph_objects as go
from optuna.trial import FrozenTrial, TrialState

from automl.report.figures.style import BLUE, COLOURS, GREY, ORANGE, figure, label
from automl.scoring.metrics import as_loss, metric_named
from automl.search.mirror import scratch_study
from automl.store.records import Record, own_trials
from automl.study.summary import Summary

_IMPORTANCE_TRIALS = 6


def progress(study: Summary) -> go.Figure | None:
    if not study.best:
        return None
    complete = sorted(study.best, key=lambda trial: trial.number)
    pruned = [
        trial for trial in own_trials(study.trials) if trial.state == TrialState.PRUNED and trial.value is not None
    ]
    better = np.maximum if metric_named(study.definition.metric).maximize else np.minimum
    so_far = better.accumulate([trial.values[0] for trial in complete]).tolist()
    traces = [
        _points(pruned, [trial.number for trial in pruned], "pruned", GREY),
        _points(complete, [trial.number for trial in complete], "complete", BLUE),
        go.Scatter(
            x=[t.number for t in complete],
            y=so_far,
            name="best so far",
            mode="lines",
            line={"shape": "hv", "color": ORANGE},
        ),
    ]
    return _scores_figure(study, traces, "trial")


def gains(study: Summary) -> go.Figure | None:
    if not (found := study.gains):
        return None
    seconds, values = [each.seconds for each in found.history], [each.value for each in found.history]
    line = go.Scatter(x=[*seconds, found.seconds], y=[*values, values[-1]], line={"shape": "hv", "color": ORANGE})
    axis = {"rangemode": "tozero"}
    return figure([line.update(mode="lines")], "seconds of training", f"validation {found.metric}", xaxis=axis)


def parameter_importance(study: Summary) -> dict[str, float]:
    """As optuna-dashboard works it out, so that both give one answer."""
    if len(study.best) < _IMPORTANCE_TRIALS or len({trial.value for trial in study.best}) < 2:
        return {}
    metric = study.definition.metric
    copy = scratch_study(metric_named(metric).direction)
    copy.add_trials(trial for trial in study.trials if trial.state == TrialState.COMPLETE)
    with warnings.catch_warnings(action="ignore"):
        return optuna.importance.get_param_importances(
            copy,
            target=lambda trial: as_loss(metric, trial.values[0]),
            evaluator=optuna.importance.PedAnovaImportanceEvaluator(),
        )


def width_by_activation(study: Summary) -> go.Figure | None:
    dense = [trial for trial in study.best if {"width_0", "activation_0"} <= trial.params.keys()]
    traces = []
    for name, colour in zip(sorted({str(trial.params["activation_0"]) for trial in dense}), COLOURS, strict=False):
        own = [trial for trial in dense if trial.params["activation_0"] == name]
        traces.append(_points(own, [trial.params["width_0"] for trial in own], label(name), colour))
    ticks = {"type": "log", "tickvals": [2**power for power in range(14)]}
    return (
        _scores_figure(study, traces, "width of the first dense layer", xaxis=ticks, showlegend=True)
        if traces
        else None
    )


def size(study: Summary) -> go.Figure | None:
    if not study.best:
        return None
    front = _points(study.front, [Record.of(trial).parameters for trial in study.front], "best for their size", ORANGE)
    others = _points(study.best, [Record.of(trial).parameters for trial in study.best], "complete", BLUE)
    traces = [others, front.update(mode="lines+markers", line={"shape": "hv", "color": ORANGE})]
    return _scores_figure(study, traces, "parameters", xaxis={"type": "log", "tickformat": "~s"})


def _points(trials: list[FrozenTrial], x: list[Any], name: str, colour: str) -> go.Scatter:
    hover = [f"trial {trial.number}: {label(Record.of(trial).architecture or '')}" for trial in trials]
    return go.Scatter(
        x=x, y=[t.value for t in trials], text=hover, name=name, mode="markers", marker={"color": colour, "size": 8}
    )


def _scores_figure(study: Summary, traces: list[Any], x: str, **layout: Any) -> go.Figure:
    """The axis leaves out the worst scores when they would flatten all the others."""
    drawn = figure(traces, x, f"validation {study.definition.metric}", **layout)
    values = [value for trace in traces for value in trace.y or ()]
    best = study.best[0].values[0]
    distances = np.abs(np.array(values) - best)
    reach = 3 * np.quantile(distances, 0.75)
    if 0 < reach < distances.max():
        toward_worse = -1 if metric_named(study.definition.metric).maximize else 1
        drawn.update_yaxes(range=sorted([best - toward_worse * reach / 10, best + toward_worse * reach]))
    return drawn
