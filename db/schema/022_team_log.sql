-- Assignments and double-review shares now follow the log. Those set earlier stay as they are,
-- without an action, since nothing says who set them or when.
CREATE TRIGGER assignment_follows_log AFTER INSERT ON actions
WHEN new.kind = 'assign' AND new.scope GLOB 'name:map:*' BEGIN
    INSERT INTO assignments (map_id, chapter, user) VALUES (
        CAST(substr(new.scope, length('name:map:') + 1) AS INTEGER),
        json_extract(new.detail, '$.chapter'), json_extract(new.detail, '$.reviewer')
    );
END;

CREATE TRIGGER unassignment_follows_log AFTER INSERT ON actions
WHEN new.kind = 'unassign' AND new.scope GLOB 'name:map:*' BEGIN
    DELETE FROM assignments
    WHERE map_id = CAST(substr(new.scope, length('name:map:') + 1) AS INTEGER)
        AND user = json_extract(new.detail, '$.reviewer');
END;

CREATE TRIGGER double_review_follows_log AFTER INSERT ON actions
WHEN new.kind = 'double review' AND new.scope GLOB 'name:*' BEGIN
    REPLACE INTO double_reviews (scope, share)
    VALUES (substr(new.scope, length('name:') + 1), json_extract(new.detail, '$.share'));
END;
