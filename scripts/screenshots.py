"""Take the manual's screenshots, in docs/images, by following the tutorial in the real window.

They show no quality metrics, since the sample corpus is too small to estimate them.
"""

import os
from contextlib import closing
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from PIL import Image
from PySide6.QtCore import QBuffer, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QListWidget

from softmargin.benchmarks.driver import WindowDriver
from softmargin.gui import recent_projects, theme

IMAGE_DIRECTORY = Path(__file__).resolve().parents[1] / "docs" / "images"
EXAMPLE_REVIEW = "The staff were wonderful and our room was spotless. Breakfast was overpriced, but we loved the view."


def wait_for_jobs(driver: WindowDriver) -> None:
    """Wait until the window is idle, including the jobs that start after a debounce delay."""
    for _ in range(3):
        driver.process_events(200)
        driver.wait_until_idle()


def save_screenshot(driver: WindowDriver, name: str) -> None:
    wait_for_jobs(driver)
    assert driver.window.notifications.isHidden(), driver.window.notifications.message_label.text()
    buffer = QBuffer()
    driver.window.grab().save(buffer, "PNG")
    image = Image.open(BytesIO(buffer.data().data())).convert("RGB")
    image.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1).save(IMAGE_DIRECTORY / f"{name}.png", optimize=True)


def load_page(driver: WindowDriver, title: str) -> Any:
    page = driver.open_page(title.lower())
    wait_for_jobs(driver)
    return page


def capture_annotate_page(driver: WindowDriver) -> None:
    driver.click_button(driver.window, "Try the sample")
    short_documents = (document for document in driver.window.project.documents if len(document.text) < 620)
    example_document = max(
        short_documents, key=lambda document: len({span.label for span in document.entities}) * len(document.text)
    )
    driver.window.navigate_to("annotate", document=example_document.id)
    driver.press_keys("E")
    wait_for_jobs(driver)
    driver.open_page("annotate").sidebar.model_panel.plot.setFixedHeight(0)
    save_screenshot(driver, "annotate")
    driver.press_keys("C")
    save_screenshot(driver, "clauses")


def capture_corpus_and_dataset_pages(driver: WindowDriver) -> None:
    QTest.keyClicks(driver.find_widget(load_page(driver, "Corpus"), "Search the texts"), "breakfast")
    save_screenshot(driver, "corpus")
    page = load_page(driver, "Dataset")
    driver.select_option(page, "Task", "Polarity")
    wait_for_jobs(driver)
    driver.select_option(page, "Balancing", "Oversampl")
    save_screenshot(driver, "dataset")


def capture_train_page(driver: WindowDriver) -> None:
    page = load_page(driver, "Train")
    driver.select_option(page, "Task", "Score")
    wait_for_jobs(driver)
    driver.click_button(page, "Feature types")
    save_screenshot(driver, "train")
    driver.click_button(page, "Train")
    wait_for_jobs(driver)


def show_view(driver: WindowDriver, page: Any, title: str) -> None:
    views = driver.find_widget(page, "Views", QListWidget)
    views.setCurrentItem(*views.findItems(title, Qt.MatchFlag.MatchExactly))
    wait_for_jobs(driver)


def capture_inspect_page(driver: WindowDriver) -> None:
    page = load_page(driver, "Inspect")
    show_view(driver, page, "Try a text")
    driver.find_widget(page, "Type or paste a text").setPlainText(EXAMPLE_REVIEW)
    save_screenshot(driver, "try")
    show_view(driver, page, "Scatter plot")
    error_table = page.main.result.tables[0]
    page.main.link_activated.emit(error_table.links[0])
    save_screenshot(driver, "inspect")


def capture_predict_page(driver: WindowDriver) -> None:
    page = load_page(driver, "Predict")
    driver.find_widget(page, "Explain each prediction").click()
    wait_for_jobs(driver)
    page.table.selectRow(1)
    page.summary_label.hide()
    save_screenshot(driver, "predict")


def main() -> None:
    with (
        TemporaryDirectory() as home_directory,
        patch.object(recent_projects, "get_documents_directory", lambda: Path(home_directory)),
    ):
        os.environ.update(QT_QPA_PLATFORM="offscreen", XDG_CONFIG_HOME=home_directory)
        driver = WindowDriver()
        theme.set_appearance("light")
        with closing(driver.window):
            driver.window.resize(1280, 720)
            save_screenshot(driver, "start")
            capture_annotate_page(driver)
            capture_corpus_and_dataset_pages(driver)
            capture_train_page(driver)
            capture_inspect_page(driver)
            capture_predict_page(driver)


if __name__ == "__main__":
    main()
