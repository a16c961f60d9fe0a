"""The named variants. The command line's choices and a study file's validation both come from here."""

from typing import Literal

TaskName = Literal["classification", "regression"]
InputName = Literal["rows", "pixels", "features"]
NetworkInput = Literal["rows", "pixels"]  # an encoder's features reach a network as rows
ModelKind = Literal["dense", "conv", "pretrained"]
SamplerName = Literal["tpe", "random", "grid"]
SplitName = Literal["auto", "random"]
PrunerName = Literal["median", "hyperband", "halving", "none"]
Training = Literal["tuned", "plain"]
ExportFormat = Literal["keras", "savedmodel"]
