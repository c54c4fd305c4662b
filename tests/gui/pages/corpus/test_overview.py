from PySide6.QtGui import QColor

from projects import import_records
from qt_driver import find_widget
from softmargin.gui import theme


def measure_bar_length(chart):
    image, accent_color = chart.grab().toImage(), QColor(theme.get_colors().accent)
    return sum(image.pixelColor(x, image.height() // 2) == accent_color for x in range(image.width()))


def test_finished_bar_is_relative_to_corpus_size(open_page, project, wait_until_idle):
    import_records(project, *({"text": f"Rated {index}", "score": 5} for index in range(5)))
    page = open_page(project, "corpus")
    chart = find_widget(page, "Finished distribution")
    full_length = measure_bar_length(chart)
    import_records(page.project, *({"text": f"Unrated {index}"} for index in range(15)))
    wait_until_idle()
    assert 0.2 < measure_bar_length(chart) / full_length < 0.3
