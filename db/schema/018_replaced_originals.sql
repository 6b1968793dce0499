-- Part of the log: a code as suggested or imported, before and after an action replaced it.
CREATE TABLE replaced_originals (
    action_id INTEGER NOT NULL REFERENCES actions, subject TEXT NOT NULL, before TEXT, after TEXT,
    PRIMARY KEY (action_id, subject)
) STRICT, WITHOUT ROWID;

-- Undo and redo put the original back, unless a later import has replaced it in turn.
-- annotation_follows_log then sets the row's status, and removes the row if nothing is left of it.
CREATE TRIGGER original_follows_undo BEFORE INSERT ON events
WHEN new.scope GLOB 'set:*' BEGIN
    INSERT INTO replaced_originals
    SELECT new.action_id, subject, after, before FROM replaced_originals
    WHERE action_id = (SELECT reverts FROM actions WHERE id = new.action_id)
        AND subject = new.subject AND after IS (
            SELECT original FROM annotations WHERE note_id = json_extract(new.subject, '$[0]')
                AND set_id = CAST(substr(new.scope, 5) AS INTEGER)
                AND system = json_extract(new.subject, '$[1]')
                AND code = json_extract(new.subject, '$[2]')
        );
    INSERT INTO annotations
    SELECT CAST(substr(new.scope, 5) AS INTEGER), notes.id, json_extract(new.subject, '$[1]'),
        json_extract(new.subject, '$[2]'), after, NULL, '',
        coalesce(json_extract(after, '$.confidence'), 0)
    FROM replaced_originals CROSS JOIN notes ON notes.id = json_extract(new.subject, '$[0]')
    WHERE action_id = new.action_id AND subject = new.subject
    ON CONFLICT DO UPDATE SET original = excluded.original, confidence = excluded.confidence;
END;
