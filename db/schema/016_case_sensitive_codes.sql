-- Codes that differ only in case, as in Read and CTV3, are different codes. SQLite cannot drop a
-- constraint, so the table is made again, and what refers to it is checked at the commit.
PRAGMA defer_foreign_keys = ON;

-- Without this, the check of each code would read every map row.
CREATE INDEX rows_by_code_while_copying ON map_rows (code_id);

CREATE TEMP TABLE copied_codes AS SELECT * FROM codes;

DROP TABLE codes;

CREATE TABLE codes (
    id INTEGER PRIMARY KEY, -- ascends in tree order within a set
    set_id INTEGER NOT NULL REFERENCES code_sets,
    value TEXT NOT NULL COLLATE NOCASE, title TEXT NOT NULL, parent TEXT COLLATE NOCASE,
    chapter TEXT NOT NULL, billable INTEGER NOT NULL, kind TEXT NOT NULL, usage INTEGER
) STRICT;

INSERT INTO codes SELECT * FROM copied_codes;

DROP TABLE copied_codes;

DROP INDEX rows_by_code_while_copying;

-- Finds a code in any case, and keeps each exact spelling unique.
CREATE UNIQUE INDEX codes_by_value ON codes (set_id, value, value COLLATE BINARY);

CREATE INDEX codes_by_parent ON codes (set_id, parent);

CREATE INDEX codes_in_order ON codes (set_id);
