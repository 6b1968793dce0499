-- A language is a tag such as 'en'. 'und' is the standard tag for one that nobody stated.
ALTER TABLE code_sets ADD COLUMN language TEXT NOT NULL DEFAULT 'und';

-- The publisher's own name for it, such as ICD-10-GM. Empty if no file stated one.
ALTER TABLE code_sets ADD COLUMN edition TEXT NOT NULL DEFAULT '';

ALTER TABLE terms ADD COLUMN language TEXT NOT NULL DEFAULT 'und';

ALTER TABLE terms ADD COLUMN origin TEXT NOT NULL DEFAULT 'publisher';

-- The US publishers' files, built in or imported, gave a release such as FY2018 or v32. A user may
-- have given the same to a translated table, so the titles must be English too.
UPDATE code_sets SET language = 'en'
WHERE system IN ('icd9cm', 'icd9pcs', 'icd10cm', 'icd10pcs')
    AND (release GLOB 'FY20[0-9][0-9]' OR release GLOB 'v[0-9][0-9]')
    AND EXISTS (
        SELECT 1 FROM codes WHERE set_id = code_sets.id AND kind = 'code' AND title LIKE '% of %'
    );

-- These systems took terms from nothing but their publishers' tabular lists and indexes.
UPDATE terms SET language = 'en' WHERE code_id IN (
    SELECT c.id FROM code_sets s JOIN codes c ON c.set_id = s.id
    WHERE s.system IN ('icd9cm', 'icd10cm')
);

-- A user's table gave inclusion terms, from its dagger-asterisk pairs. ClaML gives other kinds too.
UPDATE terms SET origin = 'site' WHERE code_id IN (
    SELECT id FROM codes WHERE set_id IN (
        SELECT s.id FROM code_sets s WHERE s.system IN ('icd10', 'icd10am') AND NOT EXISTS (
            SELECT 1 FROM codes c JOIN terms t ON t.code_id = c.id
            WHERE c.set_id = s.id AND t.kind != 'inclusion'
        )
    )
);
