DROP TRIGGER chart_opinions_follow_log;

DROP TABLE chart_opinions;

CREATE TABLE chart_opinions ( -- who has handed in an opinion on a note, kept by the trigger below
    note_id INTEGER NOT NULL REFERENCES notes ON DELETE CASCADE,
    set_id INTEGER NOT NULL REFERENCES annotation_sets,
    event_id INTEGER NOT NULL, -- the event that holds the opinions
    user TEXT NOT NULL, is_alone INTEGER NOT NULL, PRIMARY KEY (note_id, set_id, event_id, user)
) STRICT, WITHOUT ROWID;

CREATE INDEX opinions_by_event ON chart_opinions (set_id, event_id);

-- Where charts were split or joined, several events can cover one note.
-- The first pair of opinions on it counts, or else the latest single one.
CREATE VIEW standing_opinions AS SELECT * FROM chart_opinions o WHERE event_id = (
    SELECT event_id FROM chart_opinions WHERE note_id = o.note_id AND set_id = o.set_id
    ORDER BY is_alone, iif(is_alone, -event_id, event_id) LIMIT 1
);

-- Opinions cover the notes whose codes they judge, and the chart's notes that have no codes.
CREATE TRIGGER chart_opinions_follow_log AFTER INSERT ON events
WHEN new.scope GLOB 'set:*' AND new.subject LIKE '["chart",%' BEGIN
    INSERT INTO chart_opinions
    SELECT notes.id, CAST(substr(new.scope, 5) AS INTEGER), new.id, coder.key,
        (SELECT count(*) FROM json_each(new.after)) = 1
    FROM notes CROSS JOIN json_each(new.after) coder WHERE notes.id IN (
        SELECT json_extract(said.value, '$[0]')
        FROM json_each(new.after) opinion, json_each(opinion.value) said
        UNION SELECT other.id FROM notes named JOIN notes other USING (corpus_id, chart)
        WHERE named.id = json_extract(new.subject, '$[1]') AND new.before IS NULL
            AND NOT EXISTS (SELECT 1 FROM annotations
                WHERE note_id = other.id AND set_id = CAST(substr(new.scope, 5) AS INTEGER))
        UNION SELECT note_id FROM standing_opinions
        WHERE set_id = CAST(substr(new.scope, 5) AS INTEGER) AND event_id IN
            (SELECT id FROM events WHERE scope = new.scope AND subject = new.subject)
    );
    DELETE FROM chart_opinions WHERE set_id = CAST(substr(new.scope, 5) AS INTEGER) AND event_id IN
        (SELECT id FROM events WHERE scope = new.scope AND subject = new.subject AND id < new.id);
END;

-- The log also restores the opinions that were lost with a chart's first note.
WITH latest AS (
    SELECT max(events.id) AS event_id, sets.id AS set_id, subject, after
    FROM annotation_sets sets CROSS JOIN events ON scope = 'set:' || sets.id
    WHERE subject BETWEEN '["chart",' AND '["chart"-' GROUP BY sets.id, subject
), covered AS (
    SELECT event_id, set_id, after, json_extract(said.value, '$[0]') AS note_id
    FROM latest, json_each(after) opinion, json_each(opinion.value) said
    UNION SELECT event_id, set_id, after, other.id FROM latest
    CROSS JOIN notes named ON named.id = json_extract(subject, '$[1]')
    CROSS JOIN notes other USING (corpus_id, chart)
    WHERE NOT EXISTS (SELECT 1 FROM annotations WHERE note_id = other.id AND set_id = latest.set_id)
)
INSERT INTO chart_opinions
SELECT note_id, set_id, event_id, coder.key, (SELECT count(*) FROM json_each(after)) = 1
FROM covered JOIN notes ON notes.id = note_id, json_each(after) coder;
