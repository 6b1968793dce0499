-- The log and open screens know a code set or corpus by its id, so a deleted one's is never reused.
-- SQLite cannot add AUTOINCREMENT: the tables are made again, and checked at the commit.
PRAGMA defer_foreign_keys = ON;

CREATE TEMP TABLE copied_code_sets AS SELECT * FROM code_sets;

DROP TABLE code_sets;

CREATE TABLE code_sets (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, system TEXT NOT NULL,
    release TEXT NOT NULL, size INTEGER NOT NULL, billable INTEGER NOT NULL
) STRICT;

INSERT INTO code_sets SELECT * FROM copied_code_sets;

DROP TABLE copied_code_sets;

CREATE TEMP TABLE copied_corpora AS SELECT * FROM corpora;

DROP TABLE corpora;

CREATE TABLE corpora (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE) STRICT;

INSERT INTO corpora SELECT * FROM copied_corpora;

DROP TABLE copied_corpora;

CREATE TABLE deleted_origins ( -- the rows of map_origins that name a deleted map
    map_id INTEGER PRIMARY KEY, origin_id INTEGER NOT NULL,
    action_id INTEGER NOT NULL REFERENCES actions
) STRICT;

CREATE TRIGGER deleted_work_refuses_actions BEFORE INSERT ON actions
WHEN new.scope GLOB 'map:*'
        AND NOT EXISTS (SELECT 1 FROM maps WHERE id = CAST(substr(new.scope, 5) AS INTEGER))
    OR new.scope GLOB 'set:*' AND NOT EXISTS
        (SELECT 1 FROM annotation_sets WHERE id = CAST(substr(new.scope, 5) AS INTEGER))
BEGIN SELECT RAISE(ABORT, 'the map or annotation set has been deleted'); END;

CREATE TRIGGER frozen_maps_refuse_delete BEFORE DELETE ON maps WHEN old.role = 'frozen'
BEGIN SELECT RAISE(ABORT, 'a frozen map is read-only'); END;
