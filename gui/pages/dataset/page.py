"""The Dataset page: the dataset options of a task, beside a preview of the resulting training data."""

from typing import TYPE_CHECKING, Any

from msgspec.structs import replace
from PySide6.QtCore import Qt

from ....engine.datasets.tasks import TASKS, TargetType
from ....engine.domain import Layer
from ...project_session import ProjectSession
from ...widgets.controls import STRETCH, create_button, create_column, create_label, create_row
from ...widgets.panels import Card, Notice, create_scroll_area
from ..recipe_page import RecipePage
from .mapping import MappingCard
from .option_cards import BalancingCard, NegativesCard, RelationsCard, SplitsCard
from .preview import PreviewPane

if TYPE_CHECKING:
    from ....engine.datasets.preview import DatasetPreview


class DatasetPage(RecipePage):
    def __init__(self, session: ProjectSession) -> None:
        next_button = create_button("Go on to Train", lambda: session.navigate_to("train"), "arrow-right", "primary")
        super().__init__(session, "Dataset", next_button)
        self._task_description_label = create_label(role="muted", wrap=True)
        self._negatives_card = NegativesCard(self._update_options)
        self._relations_card = RelationsCard(self._update_options)
        self._balancing_card = BalancingCard(self._update_options)
        self._mapping_card = MappingCard(self._update_options)
        self._splits_card = SplitsCard(self._update_options, self.seed_spin_box)
        cards = (
            Card("Task", self.task_combo, self._task_description_label),
            self._negatives_card,
            self._relations_card,
            self._balancing_card,
            self._mapping_card,
            self._splits_card,
        )
        options_area = create_scroll_area(create_column(*cards, STRETCH, spacing=10))
        options_area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        options_area.setFixedWidth(368)
        self._error_notice, self._warning_notice, self._info_notice = Notice(), Notice(), Notice()
        self.preview_pane = PreviewPane(self.open_annotate_page)
        self.preview_pane.hide()
        preview_layout = create_column(self._error_notice, self._warning_notice, self._info_notice, self.preview_pane)
        preview_layout.setStretchFactor(self.preview_pane, 1)
        preview_layout.addStretch(0)
        content_layout = create_row(options_area, preview_layout, spacing=16)
        content_layout.setStretchFactor(preview_layout, 1)
        self.body.addLayout(content_layout, 1)

    def show_recipe(self) -> None:
        task, options = TASKS[self.recipe.task], self.recipe.dataset
        self._task_description_label.setText(f"Predicts {task.description}.")
        self._negatives_card.setVisible(task.target_type is TargetType.SPANS)
        self._relations_card.setVisible(task.layer is Layer.RELATIONS)
        for card in (self._negatives_card, self._relations_card, self._splits_card):
            card.show_options(options)
        self._balancing_card.show_options(options, task.target_type)
        self._mapping_card.show_mapping(options.mapping, task, self.project.settings.get().scale)

    def show_preview(self, preview: DatasetPreview | None, error_message: str) -> None:
        annotate_action = ("Annotate", self.open_annotate_page) if preview else None
        self._error_notice.show_message(error_message, "warning", annotate_action)
        self._warning_notice.show_message("\n".join(preview.warnings) if preview and not error_message else "")
        self._info_notice.show_message(preview.evaluation_note or "" if preview and not error_message else "", "info")
        self.preview_pane.setVisible(bool(preview and any(preview.steps[0].counts.values())))
        if preview:
            self._mapping_card.show_classes(preview.source_classes)
            self.preview_pane.show_preview(preview)

    def _update_options(self, **fields: Any) -> None:
        self.update_recipe(dataset=replace(self.recipe.dataset, **fields))
