"""Study files: the ready-made ones, and users' own `.toml` and `.py`."""

import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from automl.errors import InputError
from automl.paths import given_path
from automl.search.user_code import UserCode
from automl.study.asking.options import Options, parse_options

_PACKAGE = Path(__file__).parents[2]
# A wheel has them inside the package, and a checkout beside it.
_READY_MADE = _PACKAGE / "studies" if (_PACKAGE / "studies").is_dir() else _PACKAGE.parent / "studies"


class StudyFile(NamedTuple):
    name: str
    options: Options
    code: UserCode | None = None


def ready_made() -> dict[str, StudyFile]:
    return {path.stem: read_study_file(path) for path in sorted(_READY_MADE.glob("*.toml"))}


def is_study_file(study: str) -> bool:
    return study.lower().endswith((".toml", ".py"))


def read_study_file(path: Path) -> StudyFile:
    try:
        text = path.read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read the study file {path}: {error.strerror}. Check --study.") from None
    except UnicodeError:
        raise InputError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from None
    code = UserCode(str(path.absolute()), text) if path.suffix.lower() == ".py" else None
    values = dict(_python_options(code) if code else _toml_options(path, text))
    for key in ("data", "test_data", "test-data", "tensorboard"):  # paths start from the file's own folder
        if isinstance(values.get(key), str | Path) and not str(values[key]).startswith("tfds:"):
            values[key] = path.absolute().parent / given_path(values[key])
    for key in ("text_encoder", "text-encoder", "image_encoder", "image-encoder"):  # else it is a name on the hub
        if (
            isinstance(values.get(key), str | Path)
            and (folder := path.absolute().parent / given_path(values[key])).is_dir()
        ):
            values[key] = folder
    return StudyFile(path.stem, parse_options(values, path.name), code)


def _toml_options(path: Path, text: str) -> dict[str, Any]:
    try:
        values = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path.name} is not valid TOML: {error}. Correct that line.") from None
    except ValueError, RecursionError:
        raise InputError(f"{path.name} has a number too long to read, or brackets too deep. Correct it.") from None
    _check_options_come_first(path, values)
    return values


def _check_options_come_first(path: Path, values: dict[str, Any]) -> None:
    """In TOML, every line below a heading belongs to it."""
    waiting = [(name, "[{}]", value) for name, value in values.items()]
    while waiting:
        name, brackets, value = waiting.pop()
        if isinstance(value, list):
            waiting += [(name, "[[{}]]", entry) for entry in value]
        elif isinstance(value, dict):
            for key, inner in value.items():
                if key.replace("-", "_") in Options.model_fields:
                    heading = brackets.format(name)
                    raise InputError(f"{path.name}: {key} stands below {heading}. Move it above the first heading.")
                waiting.append((f"{name}.{key}", "[{}]", inner))


def _python_options(code: UserCode) -> dict[str, Any]:
    options = code.get("OPTIONS") or {}
    if not isinstance(options, dict) or not (options or code.get("data") or code.get("build")):
        raise InputError(f"{code.path} must define data(), build(trial, input_shape, outputs) or the dict OPTIONS.")
    return options
