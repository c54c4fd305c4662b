"""Functions for worker processes, which cannot import a test module."""

import time


def start_slowly(marker_path, progress):
    time.sleep(5)
    marker_path.touch()
