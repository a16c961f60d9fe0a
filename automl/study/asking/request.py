"""Work out what `optimize` was asked for, from its flags, a study file and the stored study."""

import contextlib
import importlib.util
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from automl.errors import InputError, did_you_mean
from automl.paths import given_path, is_there
from automl.search.user_code import UserCode
from automl.spec.definition import Definition, LastRun
from automl.spec.own import OWN
from automl.spec.settings import Budget, Settings
from automl.store.address import Address, parse_address
from automl.store.catalogue import Listed, find_study, get_study, list_studies
from automl.store.connections import check_writable
from automl.store.database import Database
from automl.store.study import StoredStudy
from automl.study.asking.options import Options
from automl.study.asking.study_files import StudyFile, is_study_file, read_study_file, ready_made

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

    @property
    def brings_data(self) -> bool:
        return bool(self.options.data or self.options.test_data) or self.data is not None

    @property
    def has_build(self) -> bool:
        return bool(self.code and self.code.get("build"))

    @property
    def own_parts(self) -> list[str]:
        """Those of the metric, the sampler and the pruner that are the user's own."""
        names = {part: getattr(self.settings, part) or "" for part in vars(self.options.own)}
        return [part for part, name in names.items() if name.startswith(OWN)]

    def check_has_own(self) -> None:
        for name in self.own_parts:
            if getattr(self.options.own, name) is None:
                raise InputError(
                    f"The {name} of {self.name!r} is a Python object, which is never stored. Give it as {name}= to "
                    "automl.optimize, or in the OPTIONS of a Python study file."
                )

    def check_has_build(self) -> None:
        if self.stored and self.stored.definition.custom_build and not self.has_build:
            raise InputError(
                f"{self.name!r} builds its networks in a Python file, which is never stored. Pass its path as --study."
            )


class _Start(NamedTuple):
    settings: Settings
    run: LastRun | None


def resolve(study: str, flags: Options, data: Any = None, test_data: Any = None, use_storage: bool = True) -> Request:
    """Reads the storage if it exists, and changes nothing."""
    file = read_study_file(given_path(study)) if is_study_file(study) else StudyFile(study, Options())
    options = file.options.overridden_by(flags)
    name, address = checked_name(options.name or file.name), parse_address(options.storage)
    database = None
    if use_storage:
        _check_setup(options, address)
        database = Database.open(address) if not address.path or address.path.exists() else None
    stored = find_study(database, name) if database else None

    if stored:
        stored.definition = stored.definition.given(options.own)
        check_same_settings(name, stored.definition, options.given_settings())
        start = _Start(stored.definition.settings, stored.last_run())
    else:
        start = _Start(Settings(), None) if is_study_file(study) else _starting_point(study, database)
    settings = start.settings if stored else options.applied_to(start.settings)
    before = start.run
    if before and not stored and (options.data or options.source or data is not None):
        before = LastRun(budget=before.budget)  # the test data and the text encoding belong to the old data
    run = _this_run(options, settings, before, data is not None)
    request = Request(name, address, stored, settings, options, run, file.code, data, test_data)
    if not stored:
        _check_has_data(request, study, database)
        if settings.learn_from:  # before the data is read
            _check_teacher(settings.learn_from, database, address)
    elif request.has_build and not stored.definition.custom_build:
        raise InputError(f"{name!r} was started without build(). Start a new study with --name.")
    return request


def stored_study(study: str, storage: str | None) -> StoredStudy:
    """The stored study of this name, or the one that this study file made."""
    if is_study_file(study) and given_path(study).is_file():
        file = read_study_file(given_path(study))
        study, storage = file.options.name or file.name, storage or file.options.storage
    return get_study(Database.open(parse_address(storage)), study)


def stored_studies(storage: str | None) -> list[Listed]:
    """The default storage need not exist yet."""
    address = parse_address(storage)
    if address.path and not storage and not is_there(address.path):
        return []
    with contextlib.closing(Database.open(address)) as database:
        return list_studies(database)


def for_stored(stored: StoredStudy, study: str, options: Options, data: Any = None, test_data: Any = None) -> Request:
    """A request that only reads a stored study's data, to train one of its trials again or to report on it."""
    settings, has_file = stored.definition.settings, is_study_file(study) and given_path(study).is_file()
    file = read_study_file(given_path(study)) if has_file else StudyFile(study, Options())
    code = file.code
    if file.options.own.metric:
        stored.definition = stored.definition.given(file.options.own)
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
        "positive": target.positive_label,
        "folds": data.split.folds,
        "group": data.split.group,
        "time": data.split.time,
        "weight": target.weight,
    }
    for key, value in explicit.items():
        stored = getattr(definition.settings, key)
        if key == "space":  # a study's own entries stand over those of the study that it started from
            for entry, dimension in value.items():
                _check_same(name, entry, dimension, stored.get(entry), definition.space.get(entry))
        elif key in ("drop", "categorical", "numeric", "text", "allow"):
            _check_same(name, key, sorted(set(value)), sorted(set(stored)))
        else:
            _check_same(name, key, value, stored, resolved.get(key))


def _check_same(name: str, key: str, value: Any, stored: Any, resolved: Any = None) -> None:
    if value != stored and (resolved is None or value != resolved):
        has = f"no {key}" if (resolved or stored) is None else f"{key} = {resolved or stored!r}"
        raise InputError(
            f"The study {name!r} has {has}, and cannot change to {value!r}. "
            "Leave that option out, or start a new study with --name."
        )


def _starting_point(study: str, database: Database | None) -> _Start:
    """What a new study inherits from the stored or ready-made one that it is named after."""
    original = find_study(database, study) if database else None
    if original:
        if original.definition.custom_build:
            raise InputError(f"{study!r} builds its networks in a Python file. Pass its path as --study.")
        return _Start(original.definition.settings.replace(learn_from=None), original.last_run())
    if file := ready_made().get(study):
        return _Start(file.options.applied_to(Settings()), LastRun(budget=file.options.budget or Budget()))
    return _Start(Settings(), None)


def _this_run(options: Options, settings: Settings, before: LastRun | None, in_memory: bool) -> LastRun:
    """The run before, with what is given now in its place."""
    run = before or LastRun(budget=Budget() if settings.sampler == "grid" else DEFAULT_BUDGET)
    if options.data:
        run = run.replace(data=_absolute(options.data))
    elif in_memory:
        run = run.replace(data=None)
    if options.test_data:
        run = run.replace(test_data=_absolute(options.test_data))
    if options.data or options.encoding:
        run = run.replace(encoding=options.encoding)
    return run.replace(budget=options.budget or run.budget)


def _absolute(path: str) -> str:
    return str(given_path(path).absolute())


def _check_has_data(request: Request, study: str, database: Database | None) -> None:
    code = request.code
    if request.settings.source or request.run.data or request.data is not None or (code and code.get("data")):
        return
    if is_study_file(study):
        raise InputError(f"The study {study!r} needs --data.")
    stored = [listed.name for listed in list_studies(database)] if database else []
    hint = did_you_mean(study, [*stored, *ready_made()])
    raise InputError(f"The study {study!r} is not stored or ready-made. {hint} A new one needs --data.")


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


def _check_teacher(name: str, database: Database | None, address: Address) -> None:
    try:
        get_study(database or Database.open(address), name)
    except InputError as error:
        raise InputError(f"--learn-from: {error}") from None
