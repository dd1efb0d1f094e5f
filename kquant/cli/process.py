"""What both programs do as a process: how it starts, and how it ends."""

import gc
import glob
import os
import signal
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from io import TextIOWrapper
from typing import NoReturn

from kquant.errors import KquantError
from kquant.text import complain

_SIGNALLED = 128
_SIGPIPE = 13  # Windows has no such signal, but scripts get the same exit code there
# After each compiled loop, a thread would otherwise wait 5 ms for the interpreter.
_SWITCH_SECONDS = 0.0002


def run_and_exit(run: Callable[[Sequence[str]], int]) -> NoReturn:
    """Sets the process up, calls `run` with the arguments, and exits with the code it returns."""
    # BLAS would start a thread a core as NumPy loads. The one command that gains asks for them.
    for variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.disable()  # imports make much that lives on, and no garbage
    signal.signal(signal.SIGTERM, _terminate)
    _prepare_streams()
    code = run(sys.argv[1:])
    with suppress(OSError):
        sys.stdout.flush()
    # Everything is written. Taking the interpreter apart would only add to each call's time.
    os._exit(code)


def exit_code_of(
    work: Callable[[], int], program: str, code_for: Callable[[Exception], int]
) -> int:
    """That of the work, of the error that it ends in, or of what ended it from outside."""
    try:
        return work()
    except KeyboardInterrupt:
        return _SIGNALLED + signal.SIGINT
    except _Terminated:
        return _SIGNALLED + signal.SIGTERM
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        return _SIGNALLED + _SIGPIPE
    except (KquantError, OSError) as error:
        complain(str(error), program)
        return code_for(error)


def resume_collecting() -> None:
    """Once the imports are done."""
    if not gc.isenabled():
        gc.freeze()  # also keeps forked workers from copying these pages
        gc.enable()


def check_stdout_is_open() -> None:
    """A report may go unread, but an image must not vanish."""
    if sys.__stdout__ is None:
        raise KquantError("stdout is closed; name a file with -o")


def with_wildcards_expanded(names: Iterable[str]) -> list[str]:
    """The shells of Windows leave `*` and `?` to the program. No file name there holds either."""
    if sys.platform != "win32":
        return list(names)
    return [match for name in names for match in _matches(name) or [name]]


def _matches(name: str) -> list[str]:
    if "*" not in name and "?" not in name:
        return []
    return sorted(glob.glob(name.replace("[", "[[]")))


def _prepare_streams() -> None:
    # Each takes the number of a closed descriptor, which an output file might get otherwise.
    if sys.stdin is None:
        os.open(os.devnull, os.O_RDONLY)
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


class _Terminated(BaseException):
    """Unwinds like Ctrl-C, so that no temporary file stays."""


def _terminate(number: int, frame: object) -> NoReturn:
    raise _Terminated
