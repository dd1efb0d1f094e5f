"""The errors that kquant raises on purpose. Each message is one line that names the cause."""


class KquantError(ValueError):
    """An input cannot be processed as asked."""


class OptionError(KquantError):
    """An option is out of range, or two options contradict each other."""


class QualityNotReachedError(KquantError):
    """Even the most colours allowed stay below the quality asked for."""


class OverBudgetError(KquantError):
    """Even the smallest result is larger than `--max-size`."""


class SourceError(KquantError):
    """An input cannot be read. `source` is its name, if it has one, and `cause` says why."""

    def __init__(self, cause: str, source: str | None = None) -> None:
        super().__init__(cause, source)
        self.cause, self.source = cause, source

    def __str__(self) -> str:
        return self.cause if self.source is None else f"{self.source}: {self.cause}"
