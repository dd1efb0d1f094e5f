"""Start-up, signals, streams and exit codes, which the two programs share."""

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
from kquant.text import print_error

_SIGNALLED = 128
_SIGPIPE = 13  # Windows has no such signal, but scripts get the same exit code there
# After each compiled loop, a thread would otherwise wait 5 ms to get the GIL back.
_SWITCH_SECONDS = 0.0002
_KEPT_BYTES = 16 << 20


def run_and_exit(run: Callable[[Sequence[str]], int]) -> NoReturn:
    """Sets the process up, calls `run` with the arguments, and exits with the code it returns."""
    # BLAS would start a thread for each core as NumPy loads. Only pca-stack gains, and it asks.
    for variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.disable()  # imports leave no garbage, and searching for it takes a tenth of the start-up
    bytes(_KEPT_BYTES)  # once glibc has freed so large a block, it reuses smaller ones' pages
    signal.signal(signal.SIGTERM, _terminate)
    _prepare_streams()
    code = run(sys.argv[1:])
    with suppress(OSError):
        sys.stdout.flush()
    # A normal exit would flush again, and print a traceback if the pipe's reader has left.
    os._exit(code)


def load_numpy() -> None:
    """Imports NumPy, which must load after the process is set up.

    Below a long chain of imports it takes 20 ms more, because its calls then cross the end of a
    block of Python's frame stack, and each crossing maps and unmaps memory.
    """
    import numpy  # noqa: F401


def resume_collecting() -> None:
    """Starts the garbage collector again, once the imports are done."""
    if not gc.isenabled():
        gc.freeze()  # so a forked worker's collector does not write to, and copy, shared pages
        gc.enable()


def exit_code_of(
    work: Callable[[], int], program: str, code_for: Callable[[Exception], int]
) -> int:
    """Calls `work` for its exit code. An error is printed instead, and `code_for` gives its code.

    A signal gives 128 plus its number, as in a shell.
    """
    try:
        return work()
    except KeyboardInterrupt:
        return _SIGNALLED + signal.SIGINT
    except _Terminated:
        return _SIGNALLED + signal.SIGTERM
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        return _SIGNALLED + _SIGPIPE
    except (KquantError, OSError) as error:
        print_error(str(error), program)
        return code_for(error)


def check_stdout_is_open() -> None:
    """Raises if stdout was closed at start-up, so that an image cannot be lost silently."""
    if sys.__stdout__ is None:
        raise KquantError("stdout is closed; name a file with -o")


def write_stdout(data: bytes | None) -> None:
    if data is not None:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()


def with_wildcards_expanded(names: Iterable[str]) -> list[str]:
    """Expands `*` and `?` on Windows, whose shells leave that to the program."""
    return [match for name in names for match in _matches(name) or [name]]


def _matches(name: str) -> list[str]:
    if sys.platform != "win32" or ("*" not in name and "?" not in name):
        return []
    return sorted(glob.glob(name.replace("[", "[[]")))


def _prepare_streams() -> None:
    # The null device fills each closed descriptor, whose number an output file might get instead.
    if sys.stdin is None:
        os.open(os.devnull, os.O_RDONLY)
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


class _Terminated(BaseException):
    """Raised on SIGTERM. It unwinds the stack as Ctrl-C does, so that no temporary file stays."""


def _terminate(number: int, frame: object) -> NoReturn:
    raise _Terminated
