"""Permanent assignment of newly imported documents to the training or test split."""

from collections import defaultdict
from collections.abc import Iterator
from hashlib import blake2b
from sqlite3 import Connection

from ...domain import Split

TEST_FRACTION = 0.2


def compute_digest(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)


def assign_splits(connection: Connection) -> None:
    """Assign a split to each document that was imported without one.

    A document follows its group if that has a split. The others form clusters of groups and near-duplicates. A cluster
    follows a near-duplicate that has a split. The remaining clusters are drawn in the order of their digests, so the
    same file gives the same test set in every project.
    """
    if not connection.execute("SELECT 1 FROM documents WHERE split IS NULL").fetchone():
        return
    for split, condition in ((Split.TEST, "= 'test'"), (Split.TRAIN, "!= 'test'")):
        connection.execute(
            f"""UPDATE documents SET split = ?
                WHERE split IS NULL AND "group" IN (SELECT "group" FROM documents WHERE split {condition})""",
            (split,),
        )
    pending_rows = connection.execute(
        'SELECT number, digest, "group" FROM documents WHERE split IS NULL ORDER BY number'
    ).fetchall()
    if pending_rows:
        splits = _choose_splits(connection, [(text_digest, group) for _, text_digest, group in pending_rows])
        row_ids = (row_id for row_id, _, _ in pending_rows)
        connection.executemany("UPDATE documents SET split = ? WHERE number = ?", zip(splits, row_ids, strict=True))


def _choose_splits(connection: Connection, pending_rows: list[tuple[int, str | None]]) -> list[Split]:
    """Return a split for each of `pending_rows`: the digests and groups of the documents without one, by row id."""
    # Imported here, so that opening a project does not load numpy.
    import numpy as np

    from ...datasets.duplicates import compute_signatures, find_duplicate_clusters, join_groups

    texts = connection.execute("SELECT text FROM documents JOIN texts ON document = number ORDER BY number")
    duplicate_ids = find_duplicate_clusters(compute_signatures(text for [text] in texts))
    split_rows = connection.execute("SELECT split FROM documents ORDER BY number")
    stored_splits = np.array([split or "" for [split] in split_rows])
    pending_ids = duplicate_ids[stored_splits == ""]
    cluster_ids = join_groups(pending_ids, [group for _, group in pending_rows])
    cluster_splits: dict[int, Split] = {}
    # Training has the highest priority: a held-out text with a near-duplicate in training is never scored.
    for split in (Split.TEST, Split.VALIDATION, Split.TRAIN):
        has_duplicate = np.isin(pending_ids, duplicate_ids[stored_splits == split.value])
        cluster_splits |= dict.fromkeys(cluster_ids[has_duplicate].tolist(), split)
    cluster_digests = defaultdict(list)
    for cluster_id, (text_digest, group) in zip(cluster_ids.tolist(), pending_rows, strict=True):
        if cluster_id not in cluster_splits:
            cluster_digests[cluster_id].append(compute_digest(group) if group else text_digest)
    cluster_splits |= dict.fromkeys(_draw_test_clusters(cluster_digests), Split.TEST)
    return [cluster_splits.get(cluster_id, Split.TRAIN) for cluster_id in cluster_ids.tolist()]


def _draw_test_clusters(cluster_digests: dict[int, list[int]]) -> Iterator[int]:
    """Yield the ids of the clusters with the lowest digests, until they hold `TEST_FRACTION` of the documents."""
    target_size, drawn_size = TEST_FRACTION * sum(map(len, cluster_digests.values())), 0
    for cluster_id, digests in sorted(cluster_digests.items(), key=lambda item: min(item[1])):
        if len(digests) <= 2 * target_size:  # A larger cluster is skipped, so that it does not block the others.
            if drawn_size + len(digests) / 2 > target_size:
                return
            drawn_size += len(digests)
            yield cluster_id
