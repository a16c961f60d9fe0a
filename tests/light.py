"""The command, with only the packages that an export's requirements install."""

import sys
from importlib import metadata

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from automl.predictor import light


def with_dependencies(names):
    for name in names:
        yield canonicalize_name(name)
        needed = map(Requirement, metadata.requires(name) or ())
        yield from with_dependencies(each.name for each in needed if not each.marker or each.marker.evaluate())


installed = {
    "automl",
    "tokenizers",
    *with_dependencies(Requirement(line).name for line in light.requirements().split()),
}
for module, packages in metadata.packages_distributions().items():
    if not installed & set(map(canonicalize_name, packages)):
        sys.modules.setdefault(module, None)

import automl.__main__  # noqa: E402, F401
