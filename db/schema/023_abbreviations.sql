-- A site's own abbreviations. `key` is the short form without letter case, dots and hyphens.
-- Rows with one key are its meanings, likeliest first.
CREATE TABLE abbreviations (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL,
    short TEXT NOT NULL,
    long TEXT NOT NULL,
    UNIQUE (key, long)
) STRICT;
