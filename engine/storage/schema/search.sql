-- The tokens of each text; see query/search_index.py. Texts are immutable and row ids unique, so it is append-only.
CREATE VIRTUAL TABLE search USING fts5(
    words,
    content = '',
    columnsize = 0,
    tokenize = "ascii tokenchars '!""#$%&''()*+,-./:;<=>?@[\]^_`{|}~'"
);

-- The indexed documents. Rows of removed documents are retained for undo; see `purge_orphaned_rows`.
CREATE TABLE searchable (document INTEGER PRIMARY KEY);
