"""Exceptions for expected failures. Any other exception indicates a bug."""


class SoftmarginError(Exception):
    """An error caused by invalid input or by the environment. Its message names the cause and the remedy."""

    @staticmethod
    def from_os_error(error: OSError) -> SoftmarginError:
        """Return a `SoftmarginError` with the file name and the description of `error`."""
        prefix = f"{error.filename}: " if error.filename else ""
        return SoftmarginError(
            f"{prefix}{error.strerror or error}; check the path, its permissions and the free disk space."
        )


class Cancelled(Exception):
    """The user cancelled a job."""
