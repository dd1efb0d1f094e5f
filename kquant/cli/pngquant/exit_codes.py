"""pngquant's exit codes."""

from kquant.errors import KquantError

USAGE = 1
CANNOT_OPEN = 2
BAD_VALUE = 4
EXISTS = 15
CANNOT_WRITE = 16
NO_MEMORY = 24
CANNOT_DECODE = 25
NOT_SMALLER = 98
LOW_QUALITY = 99


class ArgumentError(KquantError):
    """A bad command line, which ends the program with `code` before any work."""

    def __init__(self, message: str, code: int = BAD_VALUE) -> None:
        super().__init__(message)
        self.code = code


def code_for(error: Exception) -> int:
    """Returns the exit code for an error. One that is not about arguments is about stdout."""
    return error.code if isinstance(error, ArgumentError) else CANNOT_WRITE
