"""The errors that reach the user as one line."""


class LspoolError(Exception):
    """Bad input or a failed run. The message gives the cause and the way out."""

    def __init__(self, cause: str, file: object = None, line: int | None = None) -> None:
        super().__init__(cause)
        self.cause, self.file, self.line = cause, file, line

    def __str__(self) -> str:
        place = [str(self.file)] if self.file else []
        place += [f"line {self.line}"] if self.line else []
        return f"{', '.join(place)}: {self.cause}" if place else self.cause


class UsageError(LspoolError):
    """Options that make no sense together, whatever the input holds."""
