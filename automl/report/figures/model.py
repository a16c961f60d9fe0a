"""Figures of the final model."""

from typing import TYPE_CHECKING

import numpy as np
import plotly.graph_objects as go

from automl.data.columns import KINDS
from automl.report import facts
from automl.report.figures.style import BLUE, COLOURS, GREY, ORANGE, figure, label
from automl.study.summary import Summary

if TYPE_CHECKING:
    from automl.report.explained.effects import Curve

_PERCENT = {"tickformat": ".0%", "range": [-0.02, 1.02]}
_DIAGONAL = {"x": [0, 1], "y": [0, 1], "mode": "lines", "line": {"color": GREY, "dash": "dot"}, "hoverinfo": "skip"}


def confusion(study: Summary) -> go.Figure | None:
    target = study.definition.data.target
    if not (study.result and target.classes):
        return None
    shown, counts, shares = facts.confusion_shown(study.result.test, target)
    trace = go.Heatmap(
        z=shares.tolist(),
        text=[[facts.count(count) if count else "" for count in row] for row in counts],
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
    return figure(traces, "prediction", "actual minus predicted")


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


def reliability(study: Summary) -> go.Figure | None:
    if not (study.result and (bands := study.result.reliability)):
        return None
    said, rows = np.array(bands["predicted"]), np.array(bands["rows"])
    chance = {"array": (2 * np.sqrt(said * (1 - said) / rows)).tolist(), "color": GREY, "width": 0}
    found = go.Scatter(x=bands["predicted"], y=bands["happened"], error_y=chance, name="this model", line_color=BLUE)
    traces = [go.Scatter(name="perfect", **_DIAGONAL), found.update(mode="lines+markers")]
    return figure(traces, "probability that it gave", "share that came true", xaxis=_PERCENT, yaxis=_PERCENT)


def found(study: Summary) -> go.Figure | None:
    if not (study.result and (curve := study.result.lift)):
        return None
    line = go.Scatter(x=curve["called"], y=curve["found"], name="this model", mode="lines", line_color=BLUE)
    traces = [go.Scatter(name="at random", **_DIAGONAL), line]
    return figure(traces, "share of the rows, likeliest first", "share found", xaxis=_PERCENT, yaxis=_PERCENT)


def effect(curve: Curve, has_classes: bool) -> go.Figure:
    """Of a column of numbers. The page names the classes, since their names can be of any length."""
    kind = KINDS[curve.column.kind]
    lines = [
        go.Scatter(x=curve.values, y=means, name=label(name), mode="lines+markers", line_color=colour)
        for (name, means), colour in zip(curve.means.items(), COLOURS, strict=False)
    ]
    drawn = figure(lines, curve.column.unit if kind.is_number and curve.column.unit else "", "", 240, showlegend=False)
    if not kind.is_number:
        ticks = np.linspace(curve.values[0], curve.values[-1], 7)[1::2].tolist()
        shown = [kind.show(tick) if kind.show else kind.show_exactly(round(tick)) for tick in ticks]
        drawn.update_xaxes(tickvals=ticks, ticktext=shown)
    return drawn.update_yaxes(tickformat=".0%", rangemode="tozero") if has_classes else drawn
