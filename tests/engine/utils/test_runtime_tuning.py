import subprocess
import sys

SCRIPT = """
import sys
from softmargin.engine.utils.runtime_tuning import import_sklearn_without_pandas
import_sklearn_without_pandas()
from sklearn.svm import LinearSVC
assert LinearSVC().fit([[0], [1]], [0, 1]).predict([[1]]) == 1
assert "pandas" not in sys.modules
"""


def test_sklearn_fits_without_importing_pandas():
    subprocess.run([sys.executable, "-c", SCRIPT], check=True)
