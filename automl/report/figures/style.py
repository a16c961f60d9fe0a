"""What all figures share."""

import html
from collections.abc import Iterable
from typing import Any

import plotly.graph_objects as go

BLUE, GREY, ORANGE, GREEN = "#2563a8", "#9aa5b1", "#d9730d", "#2f8f5b"
COLOURS = (BLUE, ORANGE, GREEN, "#8e5bb5", "#c23b5a", GREY, "#7a6a2b", "#19a0a8", "#333333")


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
