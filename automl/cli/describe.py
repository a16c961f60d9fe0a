"""Put a study into words for the terminal."""

import shlex
from collections.abc import Sequence

from optuna.trial import FrozenTrial

from automl.cli.output import aligned
from automl.cli.scores import scores
from automl.errors import counted
from automl.report import facts
from automl.spec.definition import Definition
from automl.spec.result import number
from automl.spec.settings import Budget
from automl.store.catalogue import Listed
from automl.store.records import Record
from automl.study.asking.request import Request
from automl.study.summary import STATES, Summary

_COLUMNS_SHOWN = 80


def understanding(request: Request, definition: Definition, notes: Sequence[str], is_submitting: bool) -> str:
    from automl.report.columns import column_rows  # pandas, which `show` does without

    data, budget = definition.data, request.run.budget
    verb = "Storing" if is_submitting else "Resuming" if request.stored else "Starting"
    if request.options.dry_run:
        verb = "Would store"
    lines = [f"{verb} {request.name!r} in {request.address}", *facts.data_sentences(definition)]
    columns = column_rows(data)
    shown = columns if request.options.dry_run else columns[:_COLUMNS_SHOWN]
    if shown:
        lines.append(aligned(shown))
    if len(shown) < len(columns):
        lines.append(f"  and {len(columns) - len(shown):,} more; --dry-run lists all")
    lines += [f"Note: {note}" for note in notes]

    if definition.learned and not request.stored:
        trials = counted(len(definition.learned), "trial", "trials")
        lines.append(f"First trying the parameters of {trials} of {definition.settings.learn_from!r}.")
    if request.options.dry_run or not is_submitting:
        lines.append(f"Searching for the best {definition.metric}, for {_limits(budget)}.")
    return "\n".join(lines)


def submitted(request: Request, study: Summary) -> str:
    status, done = study.status, study.counts["complete"] + study.counts["pruned"]
    if status.budget.trials and done >= status.budget.trials:
        has = counted(done, "trial", "trials")
        return f"{study.name!r} already has {has}, so none will be trained. Raise --trials or give --timeout."
    storage, where = _whereabouts(request)
    used = f", of which {status.seconds:.0f} s are used" if status.seconds and status.budget.timeout else ""
    commands = [
        (f"automl worker{storage}", "# train it, if no machine stands by"),
        (f"automl show {where} --follow", "# watch it"),
        (f"automl stop {where}", "# end it early"),
    ]
    return f"Submitted {request.name!r}, for {_limits(status.budget)}{used}.\n{_next(request, commands)}"


def stopped(study: Summary) -> str:
    name, status, result = study.name, study.status, study.result
    if status.state != "stopped":
        return f"{name!r} is {status.state}."
    if not study.best:
        return f"Stopped {name!r}, before a trial had completed. automl submit or optimize takes it up again."
    if result and result.complete_trials >= len(study.best):
        return f"Stopped {name!r}. Its final model so far is stored."
    who = "automl worker that is free" if status.owes_model else "run"
    return f"Stopped {name!r}. The next {who} stores the final model of its trials."


def listed(studies: Sequence[Listed]) -> str:
    rows = [("study", "state", "owner", "workers", "trials", "time", "best")]
    for study in studies:
        status, budget = study.status, study.status.budget
        counts = ", ".join(f"{study.states[state]} {name}" for state, name in STATES.items() if study.states[state])
        trials = (counts or "none") + (f" of {budget.trials}" if budget.trials else "")
        seconds = "" if status.seconds is None else f"{status.seconds:.0f} s"
        seconds += f" of {budget.timeout:g}" if budget.timeout else ""
        best = f"{study.metric} {number(study.best)}" if study.metric else f"{number(study.best)} (another program's)"
        best = "" if study.metric and study.best is None else best
        rows.append((study.name, status.state, status.owner or "", str(status.workers or ""), trials, seconds, best))
    return aligned(rows) if studies else "  none yet"


def summary(study: Summary) -> str:
    metric, result = study.definition.metric, study.result
    counts = ", ".join(f"{count} {state}" for state, count in study.counts.items() if count)
    parts = [f"Study {study.name!r}: {counts or 'no trials yet'}"]
    if (status := study.status).state != "done":
        parts += [f"It failed: {status.cause}" if status.state == "failed" else f"It is {status.state}."]
    if study.best:
        parts += ["Best trials, on validation rows\n" + _trials(study.best[:5], metric)]
    if len(study.front) > 1:
        parts += ["Best for their size (automl export --trial N takes one)\n" + _trials(study.front, metric)]
    if gains := study.gains:
        parts += [facts.gains_sentence(gains)]
    if result:
        parts += [facts.model_sentence(study), scores(result.test, study.definition.data.target, metric, "Test")]
        if study.baselines:
            rows = [(name, number(value)) for name, value in facts.comparison(study)]
            parts += [f"Test {metric} beside other models\n{aligned(rows)}"]
    elif study.best:
        parts += ["There is no test score yet. The end of a run stores it."]
    return "\n\n".join([*parts, *(f"Note: {remark}" for remark in study.remarks())])


def next_commands(request: Request, study: str, found: Summary, trained: bool) -> str:
    storage, where = _whereabouts(request)
    again = f"--study {shlex.quote(study)} --name {shlex.quote(request.name)}{storage}" if request.code else where
    done = found.counts["complete"] + found.counts["pruned"]
    more = f"--trials {2 * done}" if request.run.budget.trials else f"--timeout {request.run.budget.timeout or 0:g}"
    new = found.definition.data.traits.placeholder
    commands = [
        (f"automl predict {where} {new}", "# predict"),
        (f"automl report {where} --output report.html", "# a page to read or pass on"),
        (f"automl export {where} --output model", "# a model that needs no database"),
        (f"automl dashboard{storage}", "# browse the trials"),
    ]
    if request.run.budget.trials or request.run.budget.timeout:
        commands.append((f"automl optimize {again} {more}", "# search further"))
    if trained or found.status.state == "stopped":
        return _next(request, commands)
    idle = "Nothing was left to train within this budget. Raise --trials or give --timeout to extend it."
    return f"\n{idle}\n{_next(request, commands)}"


def why_no_model(study: Summary, timeout: float | None, trained: bool) -> str:
    longer = f"--timeout {max(20, 3 * (timeout or 0)):g}"
    if study.status.state == "stopped":
        return "It was stopped before a trial completed, so there is no model yet. Run the same command to go on."
    if timeout and not trained:
        return (
            f"--timeout {timeout:g} ran out before a trial could start: reading the data and loading TensorFlow count "
            f"too. Give more, such as {longer}."
        )
    if study.counts["pruned"]:
        return "Every trial diverged or was pruned, so there is no model. Allow more trials, or lower learning rates."
    if study.counts["failed"] and not study.counts["waiting"]:
        errors = [record.error for record in map(Record.of, study.trials) if record.error]
        return f"No trial completed. The last cause:\n{errors[-1] if errors else 'unknown'}"
    return f"No trial completed within the budget, so there is no model yet. Go on with more time, such as {longer}."


def _limits(budget: Budget) -> str:
    limits = [budget.trials and counted(budget.trials, "trial", "trials"), budget.timeout and f"{budget.timeout:g} s"]
    return " or ".join(limit for limit in limits if limit) or "the whole grid"


def _whereabouts(request: Request) -> tuple[str, str]:
    """The options that name its storage, and those that name the study there."""
    storage = f" --storage {shlex.quote(request.address.url)}" if request.options.storage else ""
    return storage, f"--study {shlex.quote(request.name)}{storage}"


def _next(request: Request, commands: Sequence[tuple[str, str]]) -> str:
    lines = ["", "Next", aligned(commands)]
    if request.address.secrets and request.options.storage:
        lines += ["  Add the password to the URL, or set AUTOML_STORAGE."]
    return "\n".join(lines)


def _trials(trials: Sequence[FrozenTrial], metric: str) -> str:
    return aligned([("trial", metric, "parameters", "epochs", "seconds", "architecture"), *map(Summary.row, trials)])
