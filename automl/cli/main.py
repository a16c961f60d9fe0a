"""The entry point: the commands, signals and exit statuses."""

import contextlib
import errno
import io
import os
import signal
import sys
import traceback
import warnings

import typer

from automl.cli import checks, models, optimize, queue, studies
from automl.cli.output import note
from automl.errors import AutoMLError, InputError, Stopped

app = typer.Typer(
    help="Search Keras networks with Optuna. Start with: automl optimize --study digits",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(optimize.optimize)
for _queueing in (queue.submit, queue.worker, queue.stop):
    app.command()(_queueing)
app.command("list")(studies.list_studies)
for _command in (studies.show, studies.trials, models.predict, checks.evaluate, checks.compare, checks.drift):
    app.command()(_command)
for _other in (models.export, models.report, models.serve, studies.dashboard, studies.copy, studies.delete):
    app.command()(_other)


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _stop)
    warnings.simplefilter("ignore")
    status = _run()
    if database := sys.modules.get("automl.store.database"):
        database.close_all()
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError):
            stream.flush()
    os._exit(status)  # TensorFlow takes seconds to unload, and a baseline may still be fitting


def _run() -> int:
    try:
        return app(standalone_mode=False) or 0
    except typer.TyperException as error:  # as Typer would show it, but through `note`, which hides passwords
        shown = io.StringIO()
        error.show(shown)  # type: ignore[attr-defined]
        note(shown.getvalue().rstrip())
        return error.exit_code
    except SystemExit as ended:
        return ended.code if isinstance(ended.code, int) else 0
    except Stopped as stopped:
        return 128 + stopped.signal_number
    except AutoMLError as error:
        note(str(error))
        return 2 if isinstance(error, InputError) else 1
    except ModuleNotFoundError as error:
        note(f"This needs {error.name}, which is not installed. Install automl with all its dependencies.")
        return 1
    except Exception as error:
        is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
        note(f"The disk is full: {error}. Free some space, and try again." if is_full else traceback.format_exc())
        return 1


def _stop(number: int, _frame: object) -> None:
    raise Stopped(number)
