"""pngquant's exit codes."""

from kquant.errors import KquantError

USAGE = 1
BAD_VALUE = 4
CANNOT_WRITE = 16
CANNOT_DECODE = 25
# By the cause of an outcome. Any other cause gives CANNOT_DECODE.
BY_CAUSE = {
    None: 0,
    "no source": 0,
    "missing": 2,
    "exists": 15,
    "clash": 15,
    "unwritable": CANNOT_WRITE,
    "changed": CANNOT_WRITE,
    "loss": CANNOT_WRITE,
    "memory": 24,
    "larger": 98,
    "done": 98,
    "quality": 99,
}


class ArgumentError(KquantError):
    """A bad command line, which ends the program with `code` before any work."""

    def __init__(self, message: str, code: int = BAD_VALUE) -> None:
        super().__init__(message)
        self.code = code


def code_for(error: Exception) -> int:
    """Returns the exit code for an error. One that is not about arguments is about stdout."""
    return error.code if isinstance(error, ArgumentError) else CANNOT_WRITE
