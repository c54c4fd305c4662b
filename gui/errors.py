"""The error handler of the GUI: job callbacks and `sys.excepthook` both pass exceptions through it."""

import logging

from ..engine.domain import SoftmarginError

_INTERNAL_ERROR_MESSAGE = "That failed through a fault in Softmargin, which has been logged. Your work is stored."


def convert_to_user_error(error: BaseException) -> SoftmarginError:
    """Return `error` as a `SoftmarginError`, whose message can be displayed.

    An exception that is neither a `SoftmarginError` nor an `OSError` is a bug: its traceback is logged, and the result
    has a generic message.
    """
    if isinstance(error, SoftmarginError):
        return error
    if isinstance(error, OSError):
        return SoftmarginError.from_os_error(error)
    logging.getLogger(__name__).error("Unexpected failure", exc_info=error)
    return SoftmarginError(_INTERNAL_ERROR_MESSAGE)
