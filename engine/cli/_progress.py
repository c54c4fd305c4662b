"""A progress bar on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ..domain import Progress

_DELAY_SECONDS = 0.6
_BAR_FORMAT = "{desc} {percentage:3.0f}% {bar} {remaining} left"


@contextmanager
def show_terminal_progress() -> Iterator[Progress]:
    """Yield a `Progress` that displays a bar after `_DELAY_SECONDS`, if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield Progress()
        return
    from tqdm import tqdm

    with tqdm(total=1.0, delay=_DELAY_SECONDS, leave=False, miniters=0, bar_format=_BAR_FORMAT) as bar:

        def update_bar(stage: str, fraction: float) -> None:
            bar.set_description_str(stage, refresh=False)
            bar.update(fraction - bar.n)

        yield Progress(update_bar)
