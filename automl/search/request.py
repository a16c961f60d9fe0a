"""Work out what `optimize` was asked for, from its flags, a study file and the stored study."""

import importlib.util
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from automl.errors import InputError, did_you_mean
from automl.search.study_files import StudyFile, is_study_file, read_study_file, ready_made
from automl.search.user_code import UserCode
from automl.spec.definition import Definition, LastRun
from automl.spec.options import Budget, Options, Settings
from automl.store.address import Address, parse_address
from automl.store.catalogue import find_study, get_study, list_studies
from automl.store.database import Database, check_writable
from automl.store.study import StoredStudy

DEFAULT_BUDGET = Budget(trials=100, timeout=300)
_MAX_NAME = 200


@dataclass(frozen=True)
class Request:
    name: str
    address: Address
    stored: StoredStudy | None
    settings: Settings
    options: Options  # all that was given for this run
    run: LastRun
    code: UserCode | None = None
    data: Any = None  # given in Python, in place of a path
    test_data: Any = None


def resolve(study: str, flags: Options, data: Any = None, test_data: Any = None, use_storage: bool = True) -> Request:
    """Reads the storage if it exists, and changes nothing."""
    file = read_study_file(Path(study).expanduser()) if is_study_file(study) else StudyFile(study, Options())
    given = file.options.given() | flags.given()
    if flags.given().keys() & Budget.model_fields.keys():  # a budget is replaced whole
        given |= {"trials": flags.trials, "timeout": flags.timeout}
    if str(given.get("data")).startswith("tfds:"):
        given["source"] = given.pop("data")
    options, name = Options(**given), checked_name(given.get("name") or file.name)
    address = parse_address(options.storage)
    database = None
    if use_storage:
        _check_setup(options, address)
        database = Database.open(address) if not address.path or address.path.exists() else None
    stored = find_study(database, name) if database else None
    before: LastRun | None

    explicit = {key: value for key, value in given.items() if key in Settings.model_fields}
    if stored:
        check_same_settings(name, stored.definition, explicit)
        settings, before = stored.definition.settings, stored.last_run()
    else:
        base, before = _starting_point(study, database) if not is_study_file(study) else ({}, None)
        settings = Settings(**base | explicit | {"space": base.get("space", {}) | explicit.get("space", {})})
    run = _this_run(options, settings, before, data is not None)
    if not (stored or settings.source or run.data or data is not None or (file.code and file.code.get("data"))):
        known = [*(listed.name for listed in (list_studies(database) if database else ())), *ready_made()]
        hint = "" if is_study_file(study) else f" is not stored or ready-made. {did_you_mean(study, known)} A new one"
        raise InputError(f"The study {study!r}{hint} needs --data.")
    if stored and file.code and file.code.get("build") and not stored.definition.custom_build:
        raise InputError(f"{name!r} was started without build(). Start a new study with --name.")
    return Request(name, address, stored, settings, options, run, file.code, data, test_data)


def stored_study(study: str, storage: str | None) -> StoredStudy:
    """The stored study of this name, or the one that this study file made."""
    if is_study_file(study) and Path(study).expanduser().is_file():
        file = read_study_file(Path(study).expanduser())
        study, storage = file.options.name or file.name, storage or file.options.storage
    return get_study(Database.open(parse_address(storage)), study)


def for_stored(stored: StoredStudy, study: str, options: Options, data: Any = None, test_data: Any = None) -> Request:
    """A request that only reads a stored study's data, to train one of its trials again or to report on it."""
    path, settings = Path(study).expanduser(), stored.definition.settings
    code = read_study_file(path).code if is_study_file(study) and path.is_file() else None
    run = _this_run(options, settings, stored.last_run(), data is not None)
    return Request(stored.name, stored.database.address, stored, settings, options, run, code, data, test_data)


def check_same_settings(name: str, definition: Definition, explicit: dict[str, Any]) -> None:
    """An explicit option may repeat what was asked for at first, or what that resolved to."""
    data, target = definition.data, definition.data.target
    resolved = {
        "metric": definition.metric,
        "model": definition.model,
        "task": target.task,
        "target": target.name,
        "positive": None if target.positive is None else target.classes[target.positive],
        "folds": data.shape.members,
    }
    for key, value in explicit.items():
        stored = getattr(definition.settings, key)
        if key in ("drop", "categorical", "numeric", "allow"):
            value, stored = sorted(set(value)), sorted(set(stored))
        if value != stored and (key not in resolved or value != resolved[key]):
            if key == "space":
                key = next(each for each in (*value, *stored) if value.get(each) != stored.get(each))
                value, stored = value.get(key), definition.space.get(key)
            raise InputError(
                f"The study {name!r} has {key} = {resolved.get(key) or stored!r}, and cannot change to {value!r}. "
                "Leave that option out, or start a new study with --name."
            )


def _starting_point(study: str, database: Database | None) -> tuple[dict[str, Any], LastRun | None]:
    """The settings that a new study inherits from the stored or ready-made one that it is named after."""
    if original := database and find_study(database, study):
        if original.definition.custom_build:
            raise InputError(f"{study!r} builds its networks in a Python file. Pass its path as --study.")
        return dict(original.definition.settings), original.last_run()
    if file := ready_made().get(study):
        budget = Budget(trials=file.options.trials, timeout=file.options.timeout)
        return {key: getattr(file.options, key) for key in Settings.model_fields}, LastRun(budget=budget)
    return {}, None


def _this_run(options: Options, settings: Settings, before: LastRun | None, in_memory: bool) -> LastRun:
    if before is None:
        before = LastRun(budget=Budget() if settings.sampler == "grid" else DEFAULT_BUDGET)
    paths = {
        key: str(Path(path).expanduser().absolute()) for key in ("data", "test_data") if (path := getattr(options, key))
    }
    changes: dict[str, Any] = ({"data": None} if in_memory else {}) | paths
    if options.data or options.encoding:
        changes["encoding"] = options.encoding
    if options.trials or options.timeout:
        changes["budget"] = Budget(trials=options.trials, timeout=options.timeout)
    return before.model_copy(update=changes)


def _check_setup(options: Options, address: Address) -> None:
    if options.cluster and address.path:
        raise InputError("--cluster needs a storage that every machine can reach, and SQLite is a file. Use Postgres.")
    for option, module, extra in (("cluster", "distributed", "dask"), ("tensorboard", "tensorboard", "tensorboard")):
        if getattr(options, option) and importlib.util.find_spec(module) is None:
            raise InputError(f'--{option} needs an extra. In a clone of automl, run: pip install ".[{extra}]"')
    if options.tensorboard:
        check_writable(Path(options.tensorboard).absolute() / "run", "--tensorboard")
    if address.path and not options.dry_run:
        check_writable(address.path)


def checked_name(name: str) -> str:
    if not name.strip() or len(name) > _MAX_NAME or not name.isprintable():
        raise InputError(f"A study's name must be 1 to {_MAX_NAME} printable characters. Choose another.")
    return name
