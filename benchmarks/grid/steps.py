"""Operations that all three interfaces offer. Each step defines its API calls, command and window actions."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from softmargin import engine
from softmargin.engine import Project, ReadOptions, Recipe, SoftmarginError
from softmargin.engine.formats import get_formats

if TYPE_CHECKING:  # the API subprocess must not import Qt
    from ..driver import WindowDriver


class Step(Protocol):
    def call_api(self, project: Project) -> object: ...

    def build_command(self, project_path: Path) -> Sequence[object]: ...

    def drive_window(self, driver: WindowDriver) -> None: ...


@dataclass(frozen=True)
class ImportStep:
    input_path: Path
    format_name: str

    def call_api(self, project: Project) -> object:
        return project.import_files(self.input_path, ReadOptions(format=self.format_name))

    def build_command(self, project_path: Path) -> Sequence[object]:
        return "import", project_path, self.input_path, "--format", self.format_name

    def drive_window(self, driver: WindowDriver) -> None:
        def confirm_import(dialog: Any) -> None:
            driver.wait_until(lambda: not dialog.summary_label.text().startswith("Reading"))
            driver.select_option(dialog, "Format", get_formats()[self.format_name].title)
            driver.wait_until(lambda: not dialog.summary_label.text().startswith(("Reading", "Counting")))
            driver.click_button(dialog, "Import")

        driver.answer_dialogs(self.input_path, confirm_import)
        driver.window.trigger_action("import")
        assert len(driver.window.project.documents)


@dataclass(frozen=True)
class ExportStep:
    output_path: Path
    format_name: str

    def call_api(self, project: Project) -> object:
        return project.export(self.output_path, self.format_name)

    def build_command(self, project_path: Path) -> Sequence[object]:
        return "export", project_path, "-o", self.output_path, "--format", self.format_name

    def drive_window(self, driver: WindowDriver) -> None:
        def select_format(dialog: Any) -> None:
            driver.find_widget(dialog, "Format").set_value(self.format_name)
            dialog.accept()

        driver.answer_dialogs(select_format, self.output_path)
        driver.window.trigger_action("export")
        assert self.output_path.exists()


@dataclass(frozen=True)
class TrainStep:
    recipe: Recipe

    def call_api(self, project: Project) -> object:
        return project.train(self.recipe)

    def build_command(self, project_path: Path) -> Sequence[object]:
        self.recipe.save(recipe_path := project_path.with_name("recipe.json"))
        return "train", project_path, "--recipe", recipe_path

    def drive_window(self, driver: WindowDriver) -> None:
        """Wait for the Train page's dataset validation, then train."""
        models = driver.window.project.models
        previous_entries = models.list()
        models.save_recipe(self.recipe)
        page = driver.open_page("train", task=self.recipe.task)
        page.set_recipe(self.recipe)  # a page that was already visible still has the previous recipe
        driver.wait_until(lambda: not driver.session.view_queue.jobs)
        driver.answer_dialogs(lambda slow_training_warning: slow_training_warning.accept())
        if driver.find_widget(page, "Train").isEnabled():
            driver.click_button(page, "Train")
        driver.wait_until_idle()
        driver.answer_dialogs.pending_responses.clear()
        if models.list() == previous_entries:
            raise SoftmarginError(driver.get_notice_text(page))


@dataclass(frozen=True)
class PredictStep:
    """Prediction with the project's latest model, which has been exported to `model_path`."""

    model_path: Path
    input_path: Path
    output_path: Path
    explain: bool = False

    def call_api(self, project: Project) -> object:
        model = engine.Model.load(self.model_path)
        return engine.write_predictions(model, engine.read(self.input_path), self.output_path, self.explain)

    def build_command(self, project_path: Path) -> Sequence[object]:
        return "predict", self.model_path, self.input_path, "-o", self.output_path, *["--explain"] * self.explain

    def drive_window(self, driver: WindowDriver) -> None:
        page = driver.open_page("predict")
        driver.answer_dialogs(self.input_path, self.output_path)
        driver.select_option(page, "Texts", "From a file")
        driver.find_widget(page, "Explain each prediction").setChecked(self.explain)
        driver.click_button(page, "Export CSV")
        driver.wait_until(lambda: not driver.session.user_queue.jobs)
        assert self.output_path.exists(), driver.get_notice_text(driver.window)


@dataclass(frozen=True)
class ViewStep:
    """A view of the project's latest model. The window also renders its plots, and activates its first link."""

    view_name: str

    def call_api(self, project: Project) -> object:
        return engine.Inspection.of(project).view(self.view_name)

    def build_command(self, project_path: Path) -> Sequence[object]:
        return "inspect", project_path, self.view_name

    def drive_window(self, driver: WindowDriver) -> None:
        page = driver.open_page("inspect", model=driver.window.project.models.list()[0].id, view=self.view_name)
        driver.wait_until_idle()
        if driver.find_widget(page, "Views").selected_view.retrains:
            driver.click_button(page, "Run")
            driver.wait_until_idle()
        if not page.main.result:
            raise SoftmarginError(driver.get_notice_text(page))
        for link in [link for table in page.main.result.tables for link in table.links][:1]:
            page.main.link_activated.emit(link)
            driver.wait_until_idle()


@dataclass(frozen=True)
class ReportStep:
    output_path: Path

    def call_api(self, project: Project) -> None:
        engine.write_report(project, self.output_path)

    def build_command(self, project_path: Path) -> Sequence[object]:
        return "report", project_path, "-o", self.output_path

    def drive_window(self, driver: WindowDriver) -> None:
        driver.answer_dialogs(lambda dialog: dialog.accept(), self.output_path)
        driver.window.trigger_action("report")
        driver.wait_until_idle()
        assert self.output_path.exists()
