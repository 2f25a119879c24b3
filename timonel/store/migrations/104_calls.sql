-- Each conversation's tool calls, scrubbed, for the rules that ask what has happened.
-- `result` is empty until the call ends. The two times are Unix time, to compare with files' own.
CREATE TABLE calls (
    id INTEGER PRIMARY KEY,
    session_id TEXT NOT NULL, call_key TEXT NOT NULL, project TEXT NOT NULL,
    action TEXT NOT NULL, asked TEXT NOT NULL, result TEXT NOT NULL,
    started_at REAL NOT NULL, ended_at REAL, created_at TEXT NOT NULL
);
CREATE INDEX calls_by_session ON calls (session_id);
