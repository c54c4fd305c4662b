-- Rejected suggestions. Rows are retained when their document or label is removed, because a removal can be undone.
CREATE TABLE rejections (
    document INTEGER NOT NULL,
    label INTEGER NOT NULL,  -- 0 for a score, where one rejection applies to all values
    place TEXT NOT NULL,     -- a JSON array of start and end offsets
    layer TEXT NOT NULL,
    PRIMARY KEY (document, label, place)
) WITHOUT ROWID;
