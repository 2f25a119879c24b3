-- What the lent model has read, so that nothing is read twice. `digest` is of a message or of a standard.
-- It has a row with no lesson, and one more for each lesson that it taught.
CREATE TABLE readings (
    digest TEXT NOT NULL, lesson_id TEXT NOT NULL, session_id TEXT NOT NULL,
    PRIMARY KEY (digest, lesson_id)
) WITHOUT ROWID;
