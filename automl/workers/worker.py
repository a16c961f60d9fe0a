"""A worker claims trials from the database until the budget is spent. It talks to nothing else."""

import contextlib
import math
import time
from collections.abc import Callable, Sequence

import psutil
from optuna.trial import FrozenTrial, TrialState

from automl.errors import AutoMLError, DiskFull, InputError, NewerFormat, some
from automl.final.standing import update_standing
from automl.networks.runtime import keras, tf
from automl.search import space
from automl.search.job import Job
from automl.search.planning.planner import Planner
from automl.search.planning.sources import Wish
from automl.search.trial import run_trial
from automl.spec.space import family
from automl.store.records import Origin, Record, Source, enqueued_params, own_trials
from automl.store.work.leases import Lease, LeaseLost, claim, count_held
from automl.store.work.presence import Presence, count_workers
from automl.training.checkpoint import Interrupted

FAILURES_IN_A_ROW = 3
_POLL_SECONDS = 0.3
_POLL_SECONDS_EACH = 0.02  # for each worker, so that a crowd that waits leaves the database to those who train
_BLENDERS = 8
# A worker keeps some memory for every new shape of network, despite `clear_session`. Past this it is replaced.
MAX_GROWTH = 300 * 2**20


def use_threads(count: int) -> None:
    """Give TensorFlow this many cores, unless it has already started in this process."""
    with contextlib.suppress(RuntimeError):
        tf.config.threading.set_intra_op_parallelism_threads(count)
        tf.config.threading.set_inter_op_parallelism_threads(1)
        for gpu in tf.config.list_physical_devices("GPU"):
            tf.config.experimental.set_memory_growth(gpu, True)


def work(job: Job, presence: Presence, told_to_stop: Callable[[], bool], max_growth: float = math.inf) -> bool:
    """False when it leaves work undone because its memory has grown by `max_growth` bytes since its first trial."""
    study = presence.study
    planner, least = Planner(study.definition, job), math.inf
    of_this_run = own_trials(study.trials()[job.earlier_trials :])
    for trial in of_this_run[-10:]:  # what a predecessor learned about the speed
        if effort := Record.of(trial).effort:
            planner.pace.measured(trial.params, effort.epochs_trained, effort.seconds)
    while not told_to_stop() and job.seconds_left() > 0:
        lease = _next_lease(job, presence, planner)
        if lease is None:
            break
        if isinstance(lease, Lease):
            with contextlib.suppress(LeaseLost):  # taken for dead: another worker has the trial now
                _attempt(job, lease, planner, told_to_stop)
            if job.seconds_left() > 0 and _should_blend(lease):
                update_standing(study, job.data)
            keras.utils.clear_session()
            memory = psutil.Process().memory_info().rss
            least = min(least, memory)
            if memory - least > max_growth:
                return False
        else:
            until = time.monotonic() + min(lease, job.seconds_left())
            while time.monotonic() < until and not told_to_stop():
                time.sleep(0.1)
    return True


def _next_lease(job: Job, presence: Presence, planner: Planner) -> Lease | float | None:
    """A trial, or the seconds to wait before asking again, or None when nothing is left to do."""
    claimed = claim(presence, job.trials)
    if claimed == "open":
        standing, trials = presence.study.standing(), presence.study.trials()
        _check_failures(trials[job.earlier_trials :])
        if proposal := planner.propose(trials, standing.blend if standing else None):
            claimed = claim(presence, job.trials, proposal, len(trials))
            planner.heard(was_taken=claimed == "open")
        elif count_held(presence.study):  # a running trial may yet lose its worker
            claimed = "busy"
        elif not any(trial.state == TrialState.WAITING for trial in presence.study.trials()):
            return None  # a trial that was released while we planned would be claimed next
    if claimed == "busy":
        return max(_POLL_SECONDS, _POLL_SECONDS_EACH * count_workers(presence.study))
    return claimed if isinstance(claimed, Lease) else {"spent": None, "open": 0.0}[claimed]


def _attempt(job: Job, lease: Lease, planner: Planner, told_to_stop: Callable[[], bool]) -> None:
    try:
        params = lease.trial.params if own_trials([lease.trial]) else _fill_in(lease, planner)
        progress = run_trial(job, lease, params, told_to_stop)
        planner.pace.measured(params, progress.epochs, progress.seconds)
    except Interrupted:
        lease.release()
    except LeaseLost:
        raise
    except DiskFull:
        with contextlib.suppress(DiskFull):  # else it would count as a death
            lease.release()
        raise
    except Exception as error:
        if isinstance(error, NewerFormat) or (isinstance(error, AutoMLError) and not isinstance(error, InputError)):
            raise  # no fault of this trial
        cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        lease.finish(TrialState.FAIL, None, Record(error=job.address.scrub(cause)[-2000:]))


def _should_blend(lease: Lease) -> bool:
    """After each trial that leaves a model. In a crowd a few workers do it for all."""
    number, every = lease.trial.number, max(1, count_workers(lease.study) // _BLENDERS)
    return number % every == 0 and any(model.number == number for model in lease.study.kept_models())


def _fill_in(lease: Lease, planner: Planner) -> dict[str, object]:
    """Parameters for a trial that was queued with Optuna's `enqueue_trial`."""
    origin = Origin(Source.ENQUEUED, lease.trial.number)
    wanted = {**lease.trial.params, **enqueued_params(lease.trial)}
    space.check_point(planner.definition, wanted)
    proposal = planner.grant(Wish(origin, space.for_each_layer(wanted)), lease.study.trials())
    if proposal is None:
        raise InputError("The queued network is larger than --max-parameters allows.")
    unknown = [name for name in wanted if name not in proposal.params and family(name) not in planner.definition.space]
    if unknown:
        raise InputError(f"build() has no parameter {some(unknown)}.")
    lease.set_params(proposal)
    return proposal.params


def _check_failures(trials: Sequence[FrozenTrial]) -> None:
    latest = [trial for trial in trials if trial.state.is_finished()][-FAILURES_IN_A_ROW:]
    if len(latest) == FAILURES_IN_A_ROW and all(trial.state == TrialState.FAIL for trial in latest):
        raise AutoMLError(f"{FAILURES_IN_A_ROW} trials in a row failed. The last cause:\n{Record.of(latest[-1]).error}")
