from softmargin.gui.pages.annotate.labeling_rate import LabelingRate


def test_idle_time_is_excluded_from_the_rate():
    rate = LabelingRate()
    for timestamp in (0, 2, 4, 600, 602):
        rate.record_labels(timestamp)
    assert rate.labels_per_minute == 30
