from softmargin.gui.pages.annotate.document_queue import DocumentQueue


def test_the_successor_becomes_current_when_the_current_document_is_removed():
    queue = DocumentQueue(["a", "c", "e"], "Flagged", current_index=1)
    queue.sync_with_corpus(["a", "b", "d", "e"])
    assert (queue.document_ids, queue.current_id) == (["a", "e"], "e")
