"""The package's exceptions and warnings."""


class Error(Exception):
    """The base of everything that sparsefeed raises."""


class InvalidArgumentError(Error, ValueError):
    """The request is wrong."""


class NotFoundError(Error, FileNotFoundError):
    """The server has no such file."""


class ForbiddenError(Error, PermissionError):
    """The token is not good, or a path is outside the server's roots or unreadable."""


class MismatchError(Error):
    """The data does not fit the request, or a saved state does not fit the stream."""


class DamageError(Error):
    """A file's bytes are wrong."""


class LimitError(Error):
    """The request is past a limit, which the message gives."""


class UnavailableError(Error, ConnectionError):
    """No server answered in time."""


class ServerError(Error):
    """The server could not read a file, or is at fault itself."""


class DataWarning(UserWarning):
    """Something about a stream's files that a person should see."""


class DamageWarning(DataWarning):
    """A damaged part of a file was skipped."""

    def __init__(self, message: str, file: str = "", offset: int = 0) -> None:
        super().__init__(message)
        self.file = file
        self.offset = offset
