"""The selector of the pretrained model."""

from collections.abc import Callable
from enum import Enum
from pathlib import Path

from msgspec.structs import replace
from PySide6.QtWidgets import QLineEdit, QSizePolicy, QWidget

from ....engine.analysis.embeddings.checkpoint import Checkpoint
from ....engine.analysis.embeddings.hub_checkpoint import is_hub_id
from ....engine.analysis.embeddings.model_hub import ENCODERS, has_onnx_encoder
from ....engine.analysis.embeddings.pretrained_models import PINNED_MODELS, ModelRole
from ....engine.domain import SoftmarginError
from ....engine.features import Feature
from ....engine.features.embedding import TransformerFeatureType
from ....engine.features.model_settings import find_main_model_feature, get_model_name
from ...widgets.controls import STRETCH, ComboBox, create_column, create_label
from ...widgets.dialogs import Dialog, select_directory

_ENCODER_FEATURE_TYPE = "encoder"


class _CustomSource(Enum):
    HUB = "From Hugging Face…"
    DIRECTORY = "From a folder…"


class EncoderField(QWidget):
    """A combo box of pretrained models, visible only while the features use one."""

    def __init__(self, update_recipe: Callable[..., object]) -> None:
        super().__init__()
        self._update_recipe = update_recipe
        self._features: tuple[Feature, ...] = ()
        self._combo = ComboBox("Pretrained model", on_change=self._on_model_selected)
        """Its values are model names and the members of `_CustomSource`."""
        self._combo.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)  # A path may be long.
        heading, hint = create_label("Pretrained model", "heading"), create_label("Runs on this computer", "muted")
        self.setLayout(create_column(heading, self._combo, hint, STRETCH, spacing=6))
        self.setFocusProxy(self._combo)

    def show_features(self, features: tuple[Feature, ...]) -> None:
        self._features = features
        feature = find_main_model_feature(features)
        self.setVisible(feature is not None)
        if feature and (name := get_model_name(feature)):
            titles = _get_model_titles(feature)
            titles.setdefault(name, name)  # In full, because a saved recipe may name any path.
            self._combo.set_options({**titles, **{source: source.value for source in _CustomSource}})
            self._combo.set_value(name)

    def _on_model_selected(self) -> None:
        source = self._combo.value
        self.show_features(self._features)  # Restore the previous selection, in case of a cancellation or an error.
        if source is _CustomSource.HUB:
            self._ask_for_hub_id()
        elif source is _CustomSource.DIRECTORY:
            self._ask_for_directory()
        else:
            self._update_recipe(model=source)

    def _ask_for_hub_id(self) -> None:
        id_edit = QLineEdit(placeholderText="owner/model")
        id_edit.setAccessibleName("Model id")
        label = create_label("The id of a BERT, DistilBERT, RoBERTa or XLM-R model with safetensors weights", wrap=True)
        dialog = Dialog(self, "A Model from Hugging Face", label, id_edit, accept_text="Use Model")
        dialog.accept_button.setEnabled(False)
        id_edit.textChanged.connect(lambda text: dialog.accept_button.setEnabled(is_hub_id(text.strip())))
        if dialog.run_modal():
            self._update_recipe(model=id_edit.text().strip())

    def _ask_for_directory(self) -> None:
        if not (directory := select_directory(self, "A Folder with a Model", Path.home())):
            return
        checkpoint = Checkpoint(directory)
        if has_onnx_encoder(directory) and not checkpoint.is_complete():
            self._use_onnx_directory(directory)
        else:
            checkpoint.validate()
            self._update_recipe(model=str(directory))

    def _use_onnx_directory(self, directory: Path) -> None:
        main_feature = find_main_model_feature(self._features)
        if not main_feature or main_feature.type != _ENCODER_FEATURE_TYPE:
            raise SoftmarginError(f"“{directory}” has an ONNX model, which only the feature type encoder can use.")
        features = (
            replace(feature, parameters={"folder": str(directory)}) if feature.type == main_feature.type else feature
            for feature in self._features
        )
        self._update_recipe(features=tuple(features), model="")


def _get_model_titles(feature: Feature) -> dict[str, str]:
    """Return the titles of the known models for `feature`, by name."""
    extractor = feature.build()
    role = extractor.model_role if isinstance(extractor, TransformerFeatureType) else ModelRole.EMBEDDING
    onnx_encoders = ENCODERS if feature.type == _ENCODER_FEATURE_TYPE else {}
    titles = {name: encoder.title for name, encoder in onnx_encoders.items()}
    return titles | {name: f"{Path(name).name} ({model.megabytes} MB)" for name, model in PINNED_MODELS[role].items()}
