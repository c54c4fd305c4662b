"""All learners by name. Each module of this package adds its `LEARNERS`, and imports scikit-learn only when fitting."""

from ..datasets.tasks import TASKS
from ..domain import SoftmarginError
from ..utils.plugins import import_submodules
from . import kernel, linear, neighbors, neural_network, tree
from .base import Learner

__all__ = ["LEARNERS", "Learner", "get_learner", "list_learners"]

_MODULE_ORDER = (linear, kernel, neighbors, tree, neural_network)


def discover_learners() -> dict[str, Learner]:
    """Return the learners in display order: fast ones first, then by `_MODULE_ORDER`, which other modules follow."""
    modules = dict.fromkeys([*_MODULE_ORDER, *import_submodules(__package__)])
    learners = [
        learner for module in modules if module.__name__ != __name__ for learner in getattr(module, "LEARNERS", ())
    ]
    learners.sort(key=lambda learner: bool(learner.slow_instance_count))
    return {learner.name: learner for learner in learners}


LEARNERS = discover_learners()


def list_learners(task_name: str) -> list[Learner]:
    """Return the learners that support the task `task_name`."""
    task = TASKS[task_name]
    return [
        learner
        for learner in LEARNERS.values()
        if task.target_type in learner.target_types and (task.is_ordered or not learner.ordinal)
    ]


def get_learner(task_name: str, name: str | None) -> Learner:
    """Return the learner `name`. Raise `SoftmarginError` unless it supports the task `task_name`."""
    learners = {learner.name: learner for learner in list_learners(task_name)}
    if name is None or name not in learners:
        raise SoftmarginError(f"There is no learner for {task_name} named “{name}”; choose from {', '.join(learners)}.")
    return learners[name]
