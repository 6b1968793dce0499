-- A note belongs to the chart with its corpus_id and, in notes.chart, its name.
CREATE TABLE charts (
    id INTEGER PRIMARY KEY AUTOINCREMENT, -- never reused, so that the log may refer to it
    corpus_id INTEGER NOT NULL REFERENCES corpora, name TEXT NOT NULL, UNIQUE (corpus_id, name)
) STRICT;

CREATE INDEX charts_in_order ON charts (corpus_id);

CREATE VIEW chart_notes AS SELECT charts.id AS chart_id, notes.id AS note_id
FROM charts JOIN notes ON notes.corpus_id = charts.corpus_id AND notes.chart = charts.name;

-- Until now a chart was known by its first note's id. It keeps that id, and new charts get
-- numbers that no earlier note had, erased ones included.
INSERT INTO sqlite_sequence SELECT 'charts', seq FROM sqlite_sequence WHERE name = 'notes';

INSERT INTO charts SELECT min(id), corpus_id, chart FROM notes GROUP BY corpus_id, chart;

CREATE TRIGGER chart_follows_new_note AFTER INSERT ON notes
WHEN NOT EXISTS (SELECT 1 FROM charts WHERE corpus_id = new.corpus_id AND name = new.chart)
BEGIN INSERT INTO charts (corpus_id, name) VALUES (new.corpus_id, new.chart); END;

CREATE TRIGGER chart_follows_moved_note AFTER UPDATE OF chart ON notes BEGIN
    INSERT INTO charts (corpus_id, name) SELECT new.corpus_id, new.chart
    WHERE NOT EXISTS (SELECT 1 FROM charts WHERE corpus_id = new.corpus_id AND name = new.chart);
    DELETE FROM charts WHERE corpus_id = old.corpus_id AND name = old.chart
        AND NOT EXISTS (SELECT 1 FROM notes WHERE corpus_id = old.corpus_id AND chart = old.chart);
END;

CREATE TRIGGER chart_follows_erased_note AFTER DELETE ON notes
WHEN NOT EXISTS (SELECT 1 FROM notes WHERE corpus_id = old.corpus_id AND chart = old.chart)
BEGIN DELETE FROM charts WHERE corpus_id = old.corpus_id AND name = old.chart; END;
