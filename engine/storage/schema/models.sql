CREATE TABLE models (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    created TEXT NOT NULL,  -- ISO 8601, in UTC
    facts TEXT NOT NULL,    -- JSON: the fields of ModelEntry
    archive BLOB NOT NULL   -- the bytes of its .smodel file; last, so that listing never reads it
);

-- The most recently selected recipe of each task.
CREATE TABLE recipes (
    task TEXT PRIMARY KEY,
    recipe TEXT NOT NULL  -- JSON
);
