"""The combo box for a project's language."""

from PySide6.QtCore import QLocale

from ...engine.domain.languages import AUTO, LANGUAGE_CODES, MIXED
from ...engine.storage.settings import SettingsStore
from .controls import ComboBox


def create_language_combo_box(store: SettingsStore) -> ComboBox:
    """Create a combo box of language codes, with the language configured in `store` selected."""
    titles = {code: f"{QLocale.languageToString(QLocale.codeToLanguage(code))} ({code})" for code in LANGUAGE_CODES}
    titles["tw"] = "Twi (tw)"  # The only code that QLocale lacks.
    options = {MIXED: "Mixed", **{code: titles[code] for code in sorted(titles, key=titles.__getitem__)}}
    configured_language = store.get().language
    detected_suffix = f": {options[store.get_language()]}" if configured_language == AUTO else ""
    combo_box = ComboBox("Language", {AUTO: f"Detect automatically{detected_suffix}", **options})
    combo_box.set_value(configured_language)
    return combo_box
