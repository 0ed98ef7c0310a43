"""The tracking process, which alone imports MLflow. That takes longer than a small run does.

It reads jobs from its input, and ends when that is closed and they are done. So it can finish its work after
the command that started it has ended. Until MLflow is needed, it can take other work off that command.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from outfold.errors import UserError
from outfold.startup import collect_less_often
from outfold.tracking.addresses import reason_of

T = TypeVar("T")

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_one_at_a_time = threading.Lock()
# By the id of the process that started it, since a fork copies this.
_started: dict[int, subprocess.Popen] = {}


class TrackingError(UserError):
    """A job failed in the tracking process."""


def submit(job: Callable[..., object], *arguments: Any) -> None:
    """Returns at once."""
    with _one_at_a_time:
        _send(job, arguments, answer=False)


def call(job: Callable[..., T], *arguments: Any) -> T:
    """Waits for the job, and so for all that were submitted before it."""
    with _one_at_a_time:
        process = _send(job, arguments, answer=True)
        assert process.stdin is not None and process.stdout is not None
        try:
            result, reason = pickle.load(process.stdout)
        except BaseException as error:  # its answer must not be taken for the next job's
            del _started[os.getpid()]
            process.stdin.close()
            if isinstance(error, EOFError):
                raise TrackingError("The tracking process has died.") from error
            raise
    if reason is not None:
        raise TrackingError(reason)
    return result


def _send(job: Callable[..., Any], arguments: tuple[Any, ...], answer: bool) -> subprocess.Popen:
    if (process := _started.get(os.getpid())) is None or process.poll() is not None:
        process = _started[os.getpid()] = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # else whoever reads ours would wait for it
            env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(_import_path())},
            start_new_session=True,  # out of the reach of Ctrl-C, and of a terminal that closes
        )
    assert process.stdin is not None
    pickle.dump((os.getcwd(), job, arguments, answer), process.stdin)  # noqa: PTH109
    process.stdin.flush()
    return process


def _import_path() -> list[str]:
    """Ours, less the working folder, in which a file of the user's may be called like a library."""
    return [each for each in sys.path if each not in ("", os.getcwd())]  # noqa: PTH109


def _serve() -> None:
    collect_less_often()
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    outcome: tuple[Any, str | None]
    with suppress(EOFError, BrokenPipeError):
        while True:
            folder, job, arguments, answer = pickle.load(sys.stdin.buffer)
            try:
                os.chdir(folder)
                outcome = job(*arguments), None
            except Exception as error:
                outcome = None, reason_of(error)
            if answer:
                pickle.dump(outcome, answers)
                answers.flush()
    os._exit(0)  # unloading MLflow takes a while


if __name__ == "__main__":
    _serve()
