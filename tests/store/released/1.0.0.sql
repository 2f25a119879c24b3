BEGIN TRANSACTION;
CREATE TABLE baselines (
    session_id TEXT NOT NULL, folder BLOB NOT NULL, checks TEXT, created_at TEXT NOT NULL,
    tree TEXT NOT NULL,
    PRIMARY KEY (session_id, folder)
);
INSERT INTO "baselines" VALUES('s1',X'2F746D702F757365722F73686F70','{"lint":[0,""]}','2026-12-31 00:57:47.203','{"folder": "/tmp/user/shop", "top": "/tmp/user/shop", "in_git": false, "head": "", "taken_at": 1798678667, "states": {"app.py": "475ba176"}, "untracked": ["app.py"], "problem": ""}');
CREATE TABLE blocked_writes (
    session_id TEXT NOT NULL, file TEXT NOT NULL, standard TEXT NOT NULL,
    project TEXT NOT NULL, path TEXT NOT NULL, line INTEGER, bad TEXT NOT NULL,
    line_hashes TEXT NOT NULL, created_at TEXT NOT NULL,
    PRIMARY KEY (session_id, file, standard)
);
INSERT INTO "blocked_writes" VALUES('s1','a441a51bbd176b35e6ba8fcb0435ddcb','no-print','shop','b.py',1,'print(2)','["c6bdf4cb"]','2026-12-31 00:57:47.467');
INSERT INTO "blocked_writes" VALUES('s1','92ca736af0db31c81b3aa88d4bc317da','no-print','shop','a.py',1,'print(1)','["ed90a708"]','2026-12-31 00:57:47.467');
CREATE TABLE check_results (
    run TEXT PRIMARY KEY, exit_code INTEGER NOT NULL, output TEXT NOT NULL, created_at TEXT NOT NULL
);
INSERT INTO "check_results" VALUES('e1eb406a0ff6d9840712b4ddc2a6ba2e',0,'','2026-12-31 00:57:47.203');
INSERT INTO "check_results" VALUES('78e366bc3212a27fd4d45fa28d115fcf',1,'a TODO is left','2026-12-31 00:57:47.534');
CREATE TABLE checkpoints (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session_id TEXT, gate_name TEXT, raw_result TEXT, extracted TEXT,
    created_at TEXT DEFAULT (datetime('now'))
, run_id TEXT);
INSERT INTO "checkpoints" VALUES(1,'s1','1a','{}','No relevant lessons.','2026-12-31 00:57:46.883','b2c44bc50cda');
INSERT INTO "checkpoints" VALUES(2,'s1','1b','{}','shop is a new project: it has no checkpoint yet.','2026-12-31 00:57:46.883','b2c44bc50cda');
INSERT INTO "checkpoints" VALUES(3,'s1','1e','{}','shop has no board.','2026-12-31 00:57:46.883','b2c44bc50cda');
CREATE TABLE completions (
    project TEXT NOT NULL COLLATE NOCASE, session_id TEXT NOT NULL, gate_name TEXT NOT NULL,
    cause TEXT NOT NULL, actor TEXT NOT NULL, reason TEXT NOT NULL, created_at TEXT NOT NULL,
    PRIMARY KEY (project, session_id, gate_name, cause)
) WITHOUT ROWID;
CREATE TABLE daily_counts (
    kind TEXT NOT NULL, day TEXT NOT NULL, subject TEXT NOT NULL, outcome TEXT NOT NULL,
    total INTEGER NOT NULL, total_ms REAL NOT NULL,
    PRIMARY KEY (day, kind, subject, outcome)
) WITHOUT ROWID;
INSERT INTO "daily_counts" VALUES('change_audited','2026-12-31','Bash','BLOCK',3,154.81);
INSERT INTO "daily_counts" VALUES('change_audited','2026-12-31','Bash','PASS',1,1.35);
INSERT INTO "daily_counts" VALUES('change_audited','2026-12-31','Bash','WARN',1,1.91);
INSERT INTO "daily_counts" VALUES('finding_raised','2026-12-31','mind-make','WARN',1,0.0);
INSERT INTO "daily_counts" VALUES('finding_raised','2026-12-31','no-pip','BLOCK',3,0.0);
INSERT INTO "daily_counts" VALUES('finding_raised','2026-12-31','no-print','BLOCK',2,0.0);
INSERT INTO "daily_counts" VALUES('finding_waived','2026-12-31','no-pip','',2,0.0);
INSERT INTO "daily_counts" VALUES('gate_decided','2026-12-31','1a','PASS',1,34.9);
INSERT INTO "daily_counts" VALUES('gate_decided','2026-12-31','1b','PASS',1,32.06);
INSERT INTO "daily_counts" VALUES('gate_decided','2026-12-31','1e','SKIP',1,29.59);
INSERT INTO "daily_counts" VALUES('mission_changed','2026-12-31','','active',1,0.0);
INSERT INTO "daily_counts" VALUES('preflight_ran','2026-12-31','','PASS',1,34.9);
INSERT INTO "daily_counts" VALUES('stop_checked','2026-12-31','stop','BLOCK',2,27.95);
CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    created_at TEXT NOT NULL, kind TEXT NOT NULL,
    run_id TEXT NOT NULL, session_id TEXT NOT NULL, project TEXT NOT NULL, subject TEXT NOT NULL,
    from_state TEXT NOT NULL, to_state TEXT NOT NULL, actor TEXT NOT NULL, cause TEXT NOT NULL,
    duration_ms REAL, data TEXT
);
INSERT INTO "events" VALUES(1,'2026-12-31 00:57:46.883','gate_decided','b2c44bc50cda','s1','shop','1a','PENDING','PASS','timonel','No relevant lessons.',34.9,NULL);
INSERT INTO "events" VALUES(2,'2026-12-31 00:57:46.883','gate_decided','b2c44bc50cda','s1','shop','1b','PENDING','PASS','timonel','shop is a new project: it has no checkpoint yet.',32.06,NULL);
INSERT INTO "events" VALUES(3,'2026-12-31 00:57:46.883','gate_decided','b2c44bc50cda','s1','shop','1e','PENDING','SKIP','timonel','shop has no board.',29.59,NULL);
INSERT INTO "events" VALUES(4,'2026-12-31 00:57:46.883','mission_changed','','s1','shop','','','active','timonel','the first run of the gates',NULL,NULL);
INSERT INTO "events" VALUES(5,'2026-12-31 00:57:46.883','preflight_ran','b2c44bc50cda','s1','shop','','','PASS','timonel','Total the cart',34.9,NULL);
INSERT INTO "events" VALUES(6,'2026-12-31 00:57:47.387','change_audited','0c5ae8cd3c69','s1','shop','Bash','','BLOCK','agent','no-pip',144.65,NULL);
INSERT INTO "events" VALUES(7,'2026-12-31 00:57:47.387','finding_raised','0c5ae8cd3c69','s1','shop','no-pip','','BLOCK','agent','pip install a',NULL,'{"pass_id":"e3x","path":"","line":null}');
INSERT INTO "events" VALUES(8,'2026-12-31 00:57:47.405','change_audited','8312fb65127f','s1','shop','Bash','','BLOCK','agent','no-pip',1.75,NULL);
INSERT INTO "events" VALUES(9,'2026-12-31 00:57:47.405','finding_raised','8312fb65127f','s1','shop','no-pip','','BLOCK','agent','pip install b',NULL,'{"pass_id":"u4y","path":"","line":null}');
INSERT INTO "events" VALUES(10,'2026-12-31 00:57:47.417','finding_waived','','s1','shop','no-pip','','','person','fine',NULL,'{"path":""}');
INSERT INTO "events" VALUES(11,'2026-12-31 00:57:47.446','finding_waived','','s1','shop','no-pip','','','person','fine',NULL,'{"path":""}');
INSERT INTO "events" VALUES(12,'2026-12-31 00:57:47.467','change_audited','35d3331b9e09','s1','shop','Bash','','BLOCK','agent','no-print; no-pip',8.41,NULL);
INSERT INTO "events" VALUES(13,'2026-12-31 00:57:47.467','finding_raised','35d3331b9e09','s1','shop','no-print','','BLOCK','agent','print(1)',NULL,'{"pass_id":"g8u","path":"a.py","line":1}');
INSERT INTO "events" VALUES(14,'2026-12-31 00:57:47.467','finding_raised','35d3331b9e09','s1','shop','no-print','','BLOCK','agent','print(2)',NULL,'{"pass_id":"m6h","path":"b.py","line":1}');
INSERT INTO "events" VALUES(15,'2026-12-31 00:57:47.467','finding_raised','35d3331b9e09','s1','shop','no-pip','','BLOCK','agent','pip install c',NULL,'{"pass_id":"t4j","path":"","line":null}');
INSERT INTO "events" VALUES(16,'2026-12-31 00:57:47.482','change_audited','86de0a984bcd','s1','shop','Bash','','WARN','agent','mind-make',1.91,NULL);
INSERT INTO "events" VALUES(17,'2026-12-31 00:57:47.482','finding_raised','86de0a984bcd','s1','shop','mind-make','','WARN','agent','make all',NULL,'{"pass_id":"j3d","path":"","line":null}');
INSERT INTO "events" VALUES(18,'2026-12-31 00:57:47.502','change_audited','39d7ac9edb66','s1','shop','Bash','','PASS','agent','',1.35,NULL);
INSERT INTO "events" VALUES(19,'2026-12-31 00:57:47.537','stop_checked','62da56a59c4e','s1','shop','stop','','BLOCK','agent','check:lint',22.36,NULL);
INSERT INTO "events" VALUES(20,'2026-12-31 00:57:47.560','stop_checked','ead84858b0aa','s1','shop','stop','','BLOCK','agent','check:lint',5.59,NULL);
CREATE TABLE gate_logs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session_id TEXT, gate_name TEXT, from_state TEXT, to_state TEXT, reason TEXT,
    created_at TEXT DEFAULT (datetime('now'))
, project TEXT, run_id TEXT, actor TEXT, duration_ms REAL);
INSERT INTO "gate_logs" VALUES(1,'s1','1a','PENDING','PASS','No relevant lessons.','2026-12-31 00:57:46.883','shop','b2c44bc50cda','timonel',34.9);
INSERT INTO "gate_logs" VALUES(2,'s1','1b','PENDING','PASS','shop is a new project: it has no checkpoint yet.','2026-12-31 00:57:46.883','shop','b2c44bc50cda','timonel',32.06);
INSERT INTO "gate_logs" VALUES(3,'s1','1e','PENDING','SKIP','shop has no board.','2026-12-31 00:57:46.883','shop','b2c44bc50cda','timonel',29.59);
CREATE TABLE gate_state (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session_id TEXT NOT NULL, project TEXT NOT NULL, gate_name TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('PENDING', 'PASS', 'SKIP', 'WARN', 'BLOCK')),
    mandatory INTEGER NOT NULL DEFAULT 1,
    duration_ms INTEGER, message TEXT, result_data TEXT,
    created_at TEXT NOT NULL DEFAULT (datetime('now')),
    updated_at TEXT NOT NULL DEFAULT (datetime('now')), causes TEXT,
    UNIQUE (session_id, project, gate_name)
);
INSERT INTO "gate_state" VALUES(1,'s1','shop','1a','PASS',1,35,'No relevant lessons.','{}','2026-12-31 00:57:46.883','2026-12-31 00:57:46.883','[]');
INSERT INTO "gate_state" VALUES(2,'s1','shop','1b','PASS',1,32,'shop is a new project: it has no checkpoint yet.','{}','2026-12-31 00:57:46.883','2026-12-31 00:57:46.883','[]');
INSERT INTO "gate_state" VALUES(3,'s1','shop','1e','SKIP',1,30,'shop has no board.','{}','2026-12-31 00:57:46.883','2026-12-31 00:57:46.883','[]');
CREATE TABLE judge_verdicts (question TEXT PRIMARY KEY, verdict TEXT NOT NULL, created_at TEXT NOT NULL);
CREATE TABLE marks (
    scope TEXT NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL, updated_at TEXT NOT NULL,
    PRIMARY KEY (scope, name)
);
INSERT INTO "marks" VALUES('s1','open turn','{"status":"PASS","gates":[{"name":"1a","state":"PASS","mandatory":true,"duration_ms":34.9,"message":"No relevant lessons."},{"name":"1b","state":"PASS","mandatory":true,"duration_ms":32.06,"message":"shop is a new project: it has no checkpoint yet."},{"name":"1e","state":"SKIP","mandatory":true,"duration_ms":29.59,"message":"shop has no board."}],"context":{"sender":"user","topic":"Total the cart","project":"shop"},"context_envelope":{"memory_snippets":[],"checkpoint_state":null,"deck_cards":[]},"degraded":[],"timestamp":"2026-12-31T00:57:46.792+00:00"}','2026-12-31 00:57:47.223');
INSERT INTO "marks" VALUES('s1','greeted','["2026-12-31","shop"]','2026-12-31 00:57:47.223');
INSERT INTO "marks" VALUES('s1','audit-sent-back','2','2026-12-31 00:57:47.562');
CREATE TABLE missions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session_id TEXT NOT NULL, project TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'active' CHECK (status IN ('active', 'completed', 'failed', 'aborted')),
    gates_passed INTEGER NOT NULL DEFAULT 0,
    gates_total INTEGER NOT NULL DEFAULT 3,
    started_at TEXT NOT NULL DEFAULT (datetime('now')),
    completed_at TEXT, last_gate_run TEXT,
    UNIQUE (session_id, project)
);
INSERT INTO "missions" VALUES(1,'s1','shop','active',3,3,'2026-12-31 00:57:46.883',NULL,'2026-12-31 00:57:46.883');
CREATE TABLE observations (
    id TEXT PRIMARY KEY,
    standard TEXT NOT NULL, kind TEXT NOT NULL, project TEXT NOT NULL, path TEXT NOT NULL,
    bad TEXT NOT NULL, good TEXT NOT NULL,
    member TEXT NOT NULL DEFAULT '', created_at TEXT NOT NULL
);
INSERT INTO "observations" VALUES('a470d2d3321ff9894b2959935adde483','mind-make','warn','shop','','make all','','','2026-12-31 00:57:47.482');
CREATE TABLE project_checkpoints (
    project TEXT PRIMARY KEY COLLATE NOCASE,
    state TEXT NOT NULL,
    version INTEGER NOT NULL,
    updated_at TEXT NOT NULL
);
CREATE TABLE schema_version (
    version INTEGER PRIMARY KEY,
    description TEXT NOT NULL,
    applied_at TEXT NOT NULL DEFAULT (datetime('now'))
);
INSERT INTO "schema_version" VALUES(1,'ultratimonel','2026-12-31 00:57:46');
INSERT INTO "schema_version" VALUES(101,'timonel','2026-12-31 00:57:46');
INSERT INTO "schema_version" VALUES(102,'audit','2026-12-31 00:57:46');
INSERT INTO "schema_version" VALUES(103,'team','2026-12-31 00:57:46');
CREATE TABLE sessions (
    id TEXT PRIMARY KEY, sender TEXT, topic TEXT, project TEXT,
    created_at TEXT DEFAULT (datetime('now'))
, host TEXT, folder TEXT, turns INTEGER NOT NULL DEFAULT 0, seen_at TEXT);
INSERT INTO "sessions" VALUES('s1','user','Total the cart','shop','2026-12-31 00:57:46.883','claude-code','/tmp/user/shop',1,'2026-12-31 00:57:46.883');
CREATE TABLE team_counts (
    day TEXT NOT NULL, member TEXT NOT NULL, standard TEXT NOT NULL, outcome TEXT NOT NULL,
    total INTEGER NOT NULL,
    PRIMARY KEY (day, member, standard, outcome)
) WITHOUT ROWID;
CREATE TABLE tickets (
    id TEXT PRIMARY KEY,
    fingerprint TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL, session_id TEXT NOT NULL, project TEXT NOT NULL, subject TEXT NOT NULL,
    message TEXT NOT NULL, detail TEXT NOT NULL, raised_at TEXT NOT NULL
);
INSERT INTO "tickets" VALUES('e3x','0b83fe002c7eab8324c77461a6fc31e8','finding','s1','shop','no-pip','Install with uv [no-pip]
  Command: pip install a
  Fix: Run `uv add`.','{"finding":"a33a709deb898eb7cd5ef17bb3415df0","path":"","about":"command"}','2026-12-31 00:57:47.387');
INSERT INTO "tickets" VALUES('u4y','114185af4b0658c9ad82bbc09fbc0bd6','finding','s1','shop','no-pip','Install with uv [no-pip]
  Command: pip install b
  Fix: Run `uv add`.','{"finding":"7eba68d8daa93e1df2cc80b4d15fa9f7","path":"","about":"command"}','2026-12-31 00:57:47.405');
INSERT INTO "tickets" VALUES('g8u','515513132470d0af755f768ee5c46239','finding','s1','shop','no-print','Use the logger [no-print]
  a.py:1: print(1)
  Fix: Use logger.info.','{"finding":"4a9a39304bcab1cda5128e25ccb650c2","path":"a.py","about":"line"}','2026-12-31 00:57:47.467');
INSERT INTO "tickets" VALUES('m6h','454f6249a267eae2e3e715008a8a1885','finding','s1','shop','no-print','Use the logger [no-print]
  b.py:1: print(2)
  Fix: Use logger.info.','{"finding":"2f9064a854c5db1ba9190eb883d9e159","path":"b.py","about":"line"}','2026-12-31 00:57:47.467');
INSERT INTO "tickets" VALUES('t4j','da3ab0058b0fa6e39151d06989052e60','finding','s1','shop','no-pip','Install with uv [no-pip]
  Command: pip install c
  Fix: Run `uv add`.','{"finding":"756a2b7acd927ab5025df9ea998c0e18","path":"","about":"command"}','2026-12-31 00:57:47.467');
INSERT INTO "tickets" VALUES('j3d','12016ea10eee7cd0499e94053f3de392','finding','s1','shop','mind-make','Mind make [mind-make]
  Command: make all
  Fix: Mind make','{"finding":"d1ee231855632147f1569c0de07fca6f","path":"","about":"command"}','2026-12-31 00:57:47.482');
INSERT INTO "tickets" VALUES('e9b','cb9f09fb0da3809683d2d65b5a4706bf','finding','s1','shop','check:lint','The check `lint` fails
  Before this turn it passed (exit 0). Now it exits 1:
  a TODO is left
  Fix: Make it pass without weakening it.','{"finding":"752963d382b0a88a92559f8886978dee","path":"","about":"check"}','2026-12-31 00:57:47.560');
CREATE TABLE user_messages (
    id INTEGER PRIMARY KEY,
    session_id TEXT NOT NULL, project TEXT NOT NULL, text TEXT NOT NULL, created_at TEXT NOT NULL
);
CREATE TABLE waivers (
    fingerprint TEXT PRIMARY KEY,
    standard TEXT NOT NULL, project TEXT NOT NULL, actor TEXT NOT NULL, reason TEXT NOT NULL,
    created_at TEXT NOT NULL
);
INSERT INTO "waivers" VALUES('a33a709deb898eb7cd5ef17bb3415df0','no-pip','shop','person','fine','2026-12-31 00:57:47.446');
CREATE INDEX idx_missions_active ON missions (status, started_at);
CREATE INDEX sessions_by_time ON sessions (seen_at);
CREATE INDEX gate_state_open ON gate_state (gate_name, updated_at) WHERE state IN ('WARN', 'BLOCK');
CREATE INDEX tickets_by_time ON tickets (raised_at);
CREATE INDEX events_by_session ON events (session_id);
CREATE INDEX events_by_kind ON events (kind, subject);
CREATE INDEX user_messages_by_session ON user_messages (session_id);
CREATE INDEX user_messages_by_time ON user_messages (created_at);
CREATE INDEX observations_by_standard ON observations (standard, created_at);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('events',20);
INSERT INTO "sqlite_sequence" VALUES('gate_logs',3);
INSERT INTO "sqlite_sequence" VALUES('gate_state',3);
INSERT INTO "sqlite_sequence" VALUES('checkpoints',3);
INSERT INTO "sqlite_sequence" VALUES('missions',1);
COMMIT;
