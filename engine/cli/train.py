"""Train a model on a project's labels, store it in the project and print its result."""

import sys
import warnings
from argparse import ArgumentParser, Namespace
from pathlib import Path
from shlex import quote

from msgspec.structs import replace

from ..datasets.options import Balancing, Negatives
from ..datasets.tasks import TASKS
from ..domain import Progress, SoftmarginError
from ..estimators.registry import LEARNERS
from ..formats.core.outputs import MODEL, RECIPE, check_outputs
from ..models.presets import PRESETS
from ..models.recipe import Recipe, SlowTrainingWarning
from ..project import Project
from ..services.distillation import distill_stored_model
from ..services.time_estimates import estimate_training_seconds, format_expected_time
from ..storage.models import SerializedModel

_RECIPE_OPTIONS = ("task", "preset", "recipe", "learner", "model", "balancing", "negatives", "seed", "save_recipe")


def add_arguments(parser: ArgumentParser) -> None:
    task_help = "; ".join(f"{task.name}: {task.description}" for task in TASKS.values())
    add_argument = parser.add_argument
    add_argument("project", type=Path, metavar="PROJECT", help="a .softmargin file")
    add_argument("--task", choices=TASKS, metavar="TASK", help=task_help)
    add_argument("--preset", choices=PRESETS, metavar="PRESET", help=f"{', '.join(PRESETS)}; default: standard")
    add_argument("--recipe", type=Path, metavar="FILE", help="a saved recipe; the other options change it")
    add_argument("--learner", help=f"overrides the preset's learner: {', '.join(LEARNERS)}")
    add_argument("--model", metavar="NAME", help="overrides the pretrained model: a Hugging Face id or a directory")
    add_argument("--balancing", type=Balancing, choices=list(Balancing), help="how class imbalance is corrected")
    add_argument("--negatives", type=Negatives, choices=list(Negatives), help="the negative instances for entities")
    add_argument("--multilabel", action="store_true", help="allow several categories per text before any has several")
    add_argument("--seed", type=int, help="the random seed for folds, sampling and learners")
    add_argument("--distill", type=int, metavar="MODEL_ID", help="derive a fast standard model from a stored one")
    add_argument("-o", "--output", type=Path, metavar="MODEL", help="also write the model to this .smodel file")
    add_argument("--save-recipe", type=Path, metavar="FILE", help="write the recipe that reproduces this model")


def run_command(arguments: Namespace, progress: Progress) -> None:
    recipe = _build_recipe(arguments) if arguments.distill is None else None
    if not recipe and any(getattr(arguments, name) is not None for name in _RECIPE_OPTIONS):
        raise SoftmarginError("--distill takes its settings from the stored model; omit all options except --output.")
    outputs = ((arguments.output, MODEL), (arguments.save_recipe, RECIPE))
    input_paths = [arguments.project, arguments.recipe] if arguments.recipe else [arguments.project]
    check_outputs([(path, file_type) for path, file_type in outputs if path], input_paths)
    with Project.open(arguments.project) as project, warnings.catch_warnings():
        warnings.simplefilter("always", SlowTrainingWarning)
        warnings.showwarning = lambda message, *args, **kwargs: print(message, file=sys.stderr)
        if not arguments.output:
            project.models.check_writable()
        if recipe and (seconds := estimate_training_seconds(project, recipe, progress.create_subrange(0, 0))):
            print(format_expected_time(seconds), file=sys.stderr)
        model = project.fit(recipe, progress) if recipe else distill_stored_model(project, arguments.distill, progress)
        storage_message = _store_model(project, SerializedModel.from_model(model), arguments.output)
    if arguments.save_recipe:
        model.recipe.save(arguments.save_recipe)
    for note in (*(f"Left out {reason}: {count:,}." for reason, count in model.excluded_counts.items()), *model.notes):
        print(note, file=sys.stderr)
    print(model.summary)
    print(storage_message, file=sys.stderr)


def _store_model(project: Project, model: SerializedModel, output_path: Path | None) -> str:
    """Store `model` in `project` and at `output_path`, so that one failure does not lose it; return a message."""
    if not output_path:
        return _describe_stored_model(project, project.models.add_or_save(model))
    try:
        model.save(output_path)
    except SoftmarginError as error:
        raise SoftmarginError(f"{error} {_store_model(project, model, None)}") from error
    try:
        return _describe_stored_model(project, project.models.add(model))
    except SoftmarginError as error:
        return f"The project could not store the model, so it is only in {output_path}. {error}"


def _describe_stored_model(project: Project, model_id: int) -> str:
    return f"Kept as model {model_id}; `softmargin inspect {quote(str(project.path))}` shows more."


def _build_recipe(arguments: Namespace) -> Recipe:
    """Return the recipe of `--recipe` or `--task`, with the other `arguments` applied to it."""
    if not (arguments.task or arguments.recipe):
        raise SoftmarginError(f"Either --task ({', '.join(TASKS)}) or --recipe is required.")
    recipe = Recipe.load(arguments.recipe) if arguments.recipe else Recipe(arguments.task)
    if arguments.task not in (None, recipe.task):
        raise SoftmarginError(f"The recipe is for {recipe.task}, not {arguments.task}; omit --task or --recipe.")
    if arguments.preset not in (None, recipe.preset):
        recipe = replace(recipe, preset=arguments.preset, features=None, learner=None, tuning=None)
    if arguments.learner not in (None, recipe.learner):
        recipe = replace(recipe, learner=arguments.learner, tuning=None)
    if name := arguments.model:
        recipe = replace(recipe, model=str(Path(name).absolute()) if Path(name).is_dir() else name)
    option_names = ("balancing", "negatives", "multilabel")
    overrides = {name: getattr(arguments, name) for name in option_names if getattr(arguments, name)}
    seed = recipe.seed if arguments.seed is None else arguments.seed
    return replace(recipe, dataset=replace(recipe.dataset, **overrides), seed=seed)
