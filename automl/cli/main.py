"""The entry point: the commands, signals and exit statuses."""

import contextlib
import os
import signal
import sys
import traceback
import warnings

import typer

from automl.cli import models, optimize, studies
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
app.command("list")(studies.list_studies)
for _command in (studies.show, studies.trials, models.predict, models.evaluate, models.export, models.report):
    app.command()(_command)
for _other in (studies.dashboard, studies.copy, studies.delete):
    app.command()(_other)


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _stop)
    warnings.simplefilter("ignore")
    status = _run()
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError):
            stream.flush()
    os._exit(status)  # TensorFlow takes seconds to unload, and a baseline may still be fitting


def _run() -> int:
    try:
        app()
    except SystemExit as ended:
        return ended.code if isinstance(ended.code, int) else 0
    except Stopped as stopped:
        return 128 + stopped.signal_number
    except AutoMLError as error:
        note(str(error))
        return 2 if isinstance(error, InputError) else 1
    except Exception:
        note(traceback.format_exc())
        return 1
    return 0


def _stop(number: int, _frame: object) -> None:
    raise Stopped(number)
