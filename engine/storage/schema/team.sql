-- State that makes merges idempotent and order-independent. Rows of removed documents are retained for undo.

-- The highest imported revision of each annotation set, regardless of later local edits.
CREATE TABLE received (
    document INTEGER NOT NULL,
    layer TEXT NOT NULL,
    annotator INTEGER NOT NULL REFERENCES annotators,
    revision INTEGER NOT NULL,
    PRIMARY KEY (document, layer, annotator)
) WITHOUT ROWID;

-- A document's note and flag in each annotator's newest file. The gold row stores the revision of local edits.
CREATE TABLE remarks (
    document INTEGER NOT NULL,
    annotator INTEGER NOT NULL REFERENCES annotators,
    note TEXT NOT NULL,
    flag INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    PRIMARY KEY (document, annotator)
) WITHOUT ROWID;

-- The modification time of each imported file by content hash, so that a copy of an old file keeps its time.
CREATE TABLE seen_files (
    digest TEXT PRIMARY KEY,
    revision INTEGER NOT NULL
);

CREATE TABLE removed_documents (
    id TEXT PRIMARY KEY,
    number INTEGER NOT NULL
);

-- The local replacement for a label of another project copy: its merge target, or NULL if it was deleted.
CREATE TABLE label_successors (
    uid TEXT PRIMARY KEY,
    successor TEXT
);

-- The documents that were assigned to several annotators.
CREATE TABLE overlap (
    id TEXT PRIMARY KEY
);
