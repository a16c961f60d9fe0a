"""The figures that need only the database. Plotly reads labels as HTML, so users' text is escaped."""

import html
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import optuna
import plotly.graph_objects as go
from optuna.trial import FrozenTrial, TrialState

from automl.report import facts
from automl.scoring.metrics import METRICS
from automl.search.mirror import scratch_study
from automl.store.records import Record, own_trials
from automl.study.summary import Summary

BLUE, GREY, ORANGE, GREEN = "#2563a8", "#9aa5b1", "#d9730d", "#2f8f5b"
CLASSES_SHOWN = 26
_IMPORTANCE_TRIALS = 6


def figure(traces: Iterable[Any], x: str, y: str, height: int = 340, **layout: Any) -> go.Figure:
    axes = {"automargin": True, "gridcolor": "#e8ebef", "zerolinecolor": "#c9cfd6"}
    drawn = go.Figure(list(traces), {"template": "none", "height": height, "font": {"size": 13}})
    drawn.update_layout(
        margin={"l": 10, "r": 15, "t": 30, "b": 10}, legend={"orientation": "h", "y": 1.02, "yanchor": "bottom"}
    )
    drawn.update_xaxes(title={"text": label(x), "standoff": 10}, **axes)
    drawn.update_yaxes(title={"text": label(y), "standoff": 10}, **axes)
    return drawn.update_layout(**layout)


def label(text: str) -> str:
    return html.escape(text if len(text) <= 40 else text[:39] + "…", quote=False)


def bars(names: list[str], values: list[float], x: str) -> go.Figure:
    """From the top down. By position, because two names can shorten to the same label."""
    trace = go.Bar(x=values, y=list(range(len(names))), orientation="h", marker_color=BLUE, hoverinfo="x")
    ticks = {"tickvals": list(range(len(names))), "ticktext": [f"{label(name)} " for name in names]}
    return figure([trace], x, "", 100 + 22 * len(names), yaxis=ticks | {"autorange": "reversed", "zeroline": False})


def confusion(study: Summary) -> go.Figure | None:
    target = study.definition.data.target
    if not (study.result and target.classes):
        return None
    matrix, shown = facts.confusion_matrix(study.result.test, target), list(range(len(target.classes)))
    totals = np.maximum(1, matrix.sum(axis=1))
    if len(shown) > CLASSES_SHOWN:  # the pairs that are mixed up most
        cells = sorted(
            (cell for cell in study.result.test.confusion if cell[1] != cell[0] < len(shown)), key=lambda c: -c[2]
        )
        shown = list(dict.fromkeys(index for cell in cells for index in cell[:2]))[:20] or shown[:20]
    counts = matrix[np.ix_(shown, shown)]
    trace = go.Heatmap(
        z=(counts / totals[shown, None]).tolist(),
        text=[[f"{count:,}" if count else "" for count in row] for row in counts],
        texttemplate="%{text}",
        hovertemplate="%{z:.1%} of the actual class<extra></extra>",
        colorscale=[[0, "#ffffff"], [0.1, "#d5e4f5"], [1, BLUE]],
        zmin=0,
        zmax=1,
        showscale=False,
    )
    ticks = {"tickvals": list(range(len(shown))), "ticktext": [label(target.classes[i]) for i in shown]}
    ticks |= {"showgrid": False, "zeroline": False}
    return figure(
        [trace],
        "predicted",
        "actual",
        max(300, 140 + 24 * len(shown)),
        xaxis=ticks,
        yaxis=ticks | {"autorange": "reversed"},
    )


def by_threshold(study: Summary) -> go.Figure | None:
    if not (study.result and study.result.by_threshold):
        return None
    curves = study.result.by_threshold
    colours = {"precision": BLUE, "recall": ORANGE, "f1": GREY}
    lines = [
        go.Scatter(x=curves["threshold"], y=curves[name], name=name, mode="lines", line_color=c)
        for name, c in colours.items()
    ]
    drawn = figure(lines, "threshold", "on validation rows", yaxis_range=[0, 1.02])
    return drawn.add_vline(
        study.result.blend.threshold or 0.5,
        line_dash="dot",
        annotation_text="in use",
        annotation_position="bottom right",
    )


def residuals(study: Summary) -> go.Figure | None:
    if not (study.result and study.result.residuals):
        return None
    bands = study.result.residuals
    x, edge = bands["predicted"], {"mode": "lines", "line_width": 0}
    traces = [
        go.Scatter(x=x, y=bands["high"], showlegend=False, name="90th percentile", **edge),
        go.Scatter(x=x, y=bands["low"], fill="tonexty", fillcolor="rgba(37,99,168,0.2)", name="80% of rows", **edge),
        go.Scatter(x=x, y=bands["median"], mode="lines+markers", name="median", line_color=BLUE),
    ]
    return figure(traces, f"predicted {study.definition.data.target.name}", "actual minus predicted")


def curves(study: Summary) -> go.Figure | None:
    if not (study.result and study.result.curves):
        return None
    found = study.result.curves
    epochs, mode = (list(range(1, len(found["loss"]) + 1)), "lines+markers" if len(found["loss"]) < 30 else "lines")
    named = (("loss", "training", GREY), ("val_loss", "validation", BLUE))
    return figure(
        [go.Scatter(x=epochs, y=found[key], name=name, mode=mode, line_color=c) for key, name, c in named],
        "epoch",
        "loss",
    )


def progress(study: Summary) -> go.Figure | None:
    if not study.best:
        return None
    complete = sorted(study.best, key=lambda trial: trial.number)
    pruned = [
        trial for trial in own_trials(study.trials) if trial.state == TrialState.PRUNED and trial.value is not None
    ]
    better = np.maximum if METRICS[study.definition.metric].maximize else np.minimum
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


def parameter_importance(study: Summary) -> go.Figure | None:
    if len(study.best) < _IMPORTANCE_TRIALS or len({trial.value for trial in study.best}) < 2:
        return None
    copy = scratch_study(METRICS[study.definition.metric].direction)
    copy.add_trials(study.best[:: 1 + len(study.best) // 500])
    shared = optuna.search_space.intersection_search_space(copy.get_trials(deepcopy=False))
    varied = [name for name in shared if len({trial.params[name] for trial in study.best}) > 1]
    if not varied:
        return None
    with warnings.catch_warnings(action="ignore"):
        evaluator = optuna.importance.MeanDecreaseImpurityImportanceEvaluator(seed=0)
        found = optuna.importance.get_param_importances(copy, evaluator=evaluator, params=varied)
    return bars(list(found)[:12], [float(value) for value in found.values()][:12], "share of the differences in score")


def width_by_activation(study: Summary) -> go.Figure | None:
    dense = [trial for trial in study.best if {"width_0", "activation_0"} <= trial.params.keys()]
    colours, traces = (BLUE, ORANGE, GREEN, "#8e5bb5", "#c23b5a", GREY, "#7a6a2b", "#19a0a8", "#333333"), []
    for name, colour in zip(sorted({str(trial.params["activation_0"]) for trial in dense}), colours, strict=False):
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
        toward_worse = -1 if METRICS[study.definition.metric].maximize else 1
        drawn.update_yaxes(range=sorted([best - toward_worse * reach / 10, best + toward_worse * reach]))
    return drawn
