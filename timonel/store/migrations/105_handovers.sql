-- Where each conversation's work on a project stands. `audience` is who may be given it.
CREATE TABLE handovers (
    session_id TEXT NOT NULL, project TEXT NOT NULL, audience TEXT NOT NULL,
    requests TEXT NOT NULL, files TEXT NOT NULL, branch TEXT NOT NULL, answer TEXT NOT NULL,
    updated_at TEXT NOT NULL,
    PRIMARY KEY (session_id, project, audience)
);
CREATE INDEX handovers_by_audience ON handovers (audience, updated_at);

-- When a snooze ends. A completion with none lasts for as long as its cause does.
ALTER TABLE completions ADD COLUMN expires_at TEXT;
