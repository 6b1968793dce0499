-- The name of the file that `codes add-terms` took a term from. NULL if it came with its code set.
ALTER TABLE terms ADD COLUMN file TEXT;

CREATE INDEX added_terms ON terms (code_id) WHERE file IS NOT NULL;
