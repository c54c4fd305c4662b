-- A `number` is a row id, local to this file and never reused. An `id` or `uid` is stable across files.

CREATE TABLE documents (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    digest INTEGER NOT NULL,  -- a hash of the text
    split TEXT,               -- NULL only during an import
    "group" TEXT,
    note TEXT NOT NULL,
    flag INTEGER NOT NULL,
    metadata TEXT NOT NULL    -- a JSON object
);

-- Separate from `documents`, so that sorting and filtering never read the pages that store the texts.
CREATE TABLE texts (
    document INTEGER PRIMARY KEY REFERENCES documents,
    text TEXT NOT NULL
);

CREATE TABLE labels (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    uid TEXT NOT NULL UNIQUE,
    layer TEXT NOT NULL,
    name TEXT NOT NULL,
    colour TEXT NOT NULL,
    value REAL NOT NULL,
    position INTEGER NOT NULL,
    UNIQUE (layer, name)
);

-- The labels that existed when an annotation set was finished. Many annotation sets refer to one row.
CREATE TABLE label_sets (
    number INTEGER PRIMARY KEY,
    members TEXT NOT NULL  -- a JSON array of label numbers
);

CREATE TABLE annotators (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    uid TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL UNIQUE
);
INSERT INTO annotators VALUES (1, 'gold', 'gold');

-- One row per annotation set. A missing row means unseen. A cleared set keeps its row, to preserve its revision.
CREATE TABLE sheets (
    document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    layer TEXT NOT NULL,
    annotator INTEGER NOT NULL REFERENCES annotators,
    status TEXT NOT NULL,
    asked INTEGER REFERENCES label_sets,
    score REAL,                 -- denormalized from `annotations`, for sorting and filtering
    annotations TEXT NOT NULL,  -- JSON, see annotation_sets.py
    revision INTEGER NOT NULL,
    PRIMARY KEY (document, layer, annotator)
) WITHOUT ROWID;

-- An inverted index of the labels in `sheets.annotations`.
CREATE TABLE label_uses (
    label INTEGER NOT NULL REFERENCES labels,
    document INTEGER NOT NULL,
    annotator INTEGER NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (label, document, annotator)
) WITHOUT ROWID;

CREATE TABLE settings (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL  -- JSON
);
