BEGIN TRANSACTION;
CREATE TABLE baselines (
    session_id TEXT NOT NULL, folder BLOB NOT NULL, checks TEXT, created_at TEXT NOT NULL,
    tree TEXT NOT NULL,
    PRIMARY KEY (session_id, folder)
);
INSERT INTO "baselines" VALUES('s1',X'2F746D702F757365722F73686F70','{"lint":[0,""]}','2026-12-31 00:57:31.971','{"folder": "/tmp/user/shop", "top": "/tmp/user/shop", "in_git": false, "head": "", "taken_at": 1798678651, "states": {"app.py": "475ba176"}, "untracked": ["app.py"], "problem": "", "stashes": [], "nested": []}');
CREATE TABLE blocked_writes (
    session_id TEXT NOT NULL, file TEXT NOT NULL, standard TEXT NOT NULL,
    project TEXT NOT NULL, path TEXT NOT NULL, line INTEGER, bad TEXT NOT NULL,
    line_hashes TEXT NOT NULL, created_at TEXT NOT NULL,
    PRIMARY KEY (session_id, file, standard)
);
INSERT INTO "blocked_writes" VALUES('s1','a441a51bbd176b35e6ba8fcb0435ddcb','no-print','shop','b.py',1,'print(2)','["c6bdf4cb"]','2026-12-31 00:57:32.071');
INSERT INTO "blocked_writes" VALUES('s1','92ca736af0db31c81b3aa88d4bc317da','no-print','shop','a.py',1,'print(1)','["ed90a708"]','2026-12-31 00:57:32.071');
CREATE TABLE calls (
    id INTEGER PRIMARY KEY,
    session_id TEXT NOT NULL, call_key TEXT NOT NULL, project TEXT NOT NULL,
    action TEXT NOT NULL, asked TEXT NOT NULL, result TEXT NOT NULL,
    started_at REAL NOT NULL, ended_at REAL, created_at TEXT NOT NULL
);
INSERT INTO "calls" VALUES(1,'s1','7ce1c6344f79c509041e3ded0742a953','shop','{"tool":"Bash","folder":"/tmp/user/shop","commands":[{"text":"pip install a","folder":"/tmp/user/shop","order":1}]}','','refused',1.79867865196427369114e+09,NULL,'2026-12-31 00:57:31.964');
INSERT INTO "calls" VALUES(2,'s1','da02df3a10efede81445c9bbba5e9f67','shop','{"tool":"Bash","folder":"/tmp/user/shop","commands":[{"text":"pip install b","folder":"/tmp/user/shop","order":1}]}','','refused',1.79867865199544167513e+09,NULL,'2026-12-31 00:57:31.995');
INSERT INTO "calls" VALUES(3,'s1','bada5f33bcc3443734c43e2d65e03a39','shop','{"tool":"Bash","folder":"/tmp/user/shop","commands":[{"text":"pip install c","folder":"/tmp/user/shop","order":1,"masked":true},{"text":"echo print(1)","folder":"/tmp/user/shop","order":2,"masked":true},{"text":"echo print(2)","folder":"/tmp/user/shop","order":3}],"changes":[["/tmp/user/shop/a.py",false,true,true,2],["/tmp/user/shop/b.py",false,true,true,3]]}','','refused',1.79867865207192468646e+09,NULL,'2026-12-31 00:57:32.071');
INSERT INTO "calls" VALUES(4,'s1','2b0388ccbfd1c97475b23219b7ea7b25','shop','{"tool":"Bash","folder":"/tmp/user/shop","commands":[{"text":"make all","folder":"/tmp/user/shop","order":1}]}','','',1.79867865209154891969e+09,NULL,'2026-12-31 00:57:32.091');
INSERT INTO "calls" VALUES(5,'s1','4f1622bfea8c3c4e560ede324d29918a','shop','{"tool":"Bash","folder":"/tmp/user/shop","commands":[{"text":"git tag v1","folder":"/tmp/user/shop","order":1}]}','','refused',1.79867865210983085633e+09,NULL,'2026-12-31 00:57:32.109');
INSERT INTO "calls" VALUES(6,'s1','91790d18d47c297c04bd93cc997cd5a1','shop','{"tool":"Bash","folder":"/tmp/user/shop","commands":[{"text":"git push origin docs","folder":"/tmp/user/shop","order":1,"branches":["docs"]}]}','','refused',1.79867865213291692732e+09,NULL,'2026-12-31 00:57:32.132');
INSERT INTO "calls" VALUES(7,'s1','196026f6acb19db1149f357d2b349610','shop','{"tool":"Bash","folder":"/tmp/user/shop","commands":[{"text":"git push origin main","folder":"/tmp/user/shop","order":1,"branches":["main"]}]}','','refused',1.79867865214714860912e+09,NULL,'2026-12-31 00:57:32.147');
INSERT INTO "calls" VALUES(8,'s1','91790d18d47c297c04bd93cc997cd5a1','shop','{"tool":"Bash","folder":"/tmp/user/shop","commands":[{"text":"git push origin docs","folder":"/tmp/user/shop","order":1,"branches":["docs"]}]}','','ok',1.79867865218963575357e+09,1.79867865220584678652e+09,'2026-12-31 00:57:32.189');
INSERT INTO "calls" VALUES(9,'s1','2d09338df59fc4f4930731bf12caea06','shop','{"tool":"Bash","folder":"/tmp/user/shop","commands":[{"text":"git push yes","folder":"/tmp/user/shop","order":1}]}','','ok',1.79867865222086238856e+09,1.79867865225317740437e+09,'2026-12-31 00:57:32.220');
INSERT INTO "calls" VALUES(10,'s1','edac006a28579099fe677324bd9f39df','shop','{"tool":"Bash","folder":"/tmp/user/shop","commands":[{"text":"git push open","folder":"/tmp/user/shop","order":1}]}','push','',1.79867865223933148387e+09,NULL,'2026-12-31 00:57:32.239');
INSERT INTO "calls" VALUES(11,'s1','d9c152f882499f606d32e041905da10b','shop','{"tool":"Bash","folder":"/tmp/user/shop","commands":[{"text":"git push no","folder":"/tmp/user/shop","order":1}]}','','refused',1.798678652269245863e+09,NULL,'2026-12-31 00:57:32.269');
INSERT INTO "calls" VALUES(12,'s1','3c41ee35d5125f3268569d2575165a6e','shop','{"tool":"Bash","folder":"/tmp/user/shop","commands":[{"text":"script","folder":"/tmp/user/shop","order":1}]}','','',1.79867865229891419403e+09,NULL,'2026-12-31 00:57:32.298');
CREATE TABLE check_results (
    run TEXT PRIMARY KEY, exit_code INTEGER NOT NULL, output TEXT NOT NULL, created_at TEXT NOT NULL
);
INSERT INTO "check_results" VALUES('e1eb406a0ff6d9840712b4ddc2a6ba2e',0,'','2026-12-31 00:57:31.971');
INSERT INTO "check_results" VALUES('78e366bc3212a27fd4d45fa28d115fcf',1,'a TODO is left','2026-12-31 00:57:32.332');
CREATE TABLE checkpoints (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session_id TEXT, gate_name TEXT, raw_result TEXT, extracted TEXT,
    created_at TEXT DEFAULT (datetime('now'))
, run_id TEXT);
INSERT INTO "checkpoints" VALUES(1,'s1','1a','{}','No relevant lessons.','2026-12-31 00:57:31.721','6709f954b432');
INSERT INTO "checkpoints" VALUES(2,'s1','1b','{}','shop is a new project: it has no checkpoint yet.','2026-12-31 00:57:31.721','6709f954b432');
INSERT INTO "checkpoints" VALUES(3,'s1','1e','{}','shop has no board.','2026-12-31 00:57:31.721','6709f954b432');
CREATE TABLE completions (
    project TEXT NOT NULL COLLATE NOCASE, session_id TEXT NOT NULL, gate_name TEXT NOT NULL,
    cause TEXT NOT NULL, actor TEXT NOT NULL, reason TEXT NOT NULL, created_at TEXT NOT NULL, expires_at TEXT,
    PRIMARY KEY (project, session_id, gate_name, cause)
) WITHOUT ROWID;
CREATE TABLE daily_counts (
    kind TEXT NOT NULL, day TEXT NOT NULL, subject TEXT NOT NULL, outcome TEXT NOT NULL,
    total INTEGER NOT NULL, total_ms REAL NOT NULL,
    PRIMARY KEY (day, kind, subject, outcome)
) WITHOUT ROWID;
INSERT INTO "daily_counts" VALUES('ask_answered','2026-12-31','push','BLOCK',1,0.0);
INSERT INTO "daily_counts" VALUES('ask_answered','2026-12-31','push','PASS',1,0.0);
INSERT INTO "daily_counts" VALUES('change_audited','2026-12-31','Bash','BLOCK',9,2.34119999999999976129e+02);
INSERT INTO "daily_counts" VALUES('change_audited','2026-12-31','Bash','PASS',2,16.84);
INSERT INTO "daily_counts" VALUES('change_audited','2026-12-31','Bash','WARN',1,6.33);
INSERT INTO "daily_counts" VALUES('finding_raised','2026-12-31','check:lint','BLOCK',2,0.0);
INSERT INTO "daily_counts" VALUES('finding_raised','2026-12-31','mind-make','WARN',1,0.0);
INSERT INTO "daily_counts" VALUES('finding_raised','2026-12-31','no-pip','BLOCK',3,0.0);
INSERT INTO "daily_counts" VALUES('finding_raised','2026-12-31','no-print','BLOCK',2,0.0);
INSERT INTO "daily_counts" VALUES('finding_raised','2026-12-31','push','BLOCK',5,0.0);
INSERT INTO "daily_counts" VALUES('finding_raised','2026-12-31','tags','BLOCK',1,0.0);
INSERT INTO "daily_counts" VALUES('finding_waived','2026-12-31','no-pip','',2,0.0);
INSERT INTO "daily_counts" VALUES('finding_waived','2026-12-31','push','',1,0.0);
INSERT INTO "daily_counts" VALUES('gate_decided','2026-12-31','1a','PASS',1,82.65);
INSERT INTO "daily_counts" VALUES('gate_decided','2026-12-31','1b','PASS',1,77.06);
INSERT INTO "daily_counts" VALUES('gate_decided','2026-12-31','1e','SKIP',1,52.29);
INSERT INTO "daily_counts" VALUES('mission_changed','2026-12-31','','active',1,0.0);
INSERT INTO "daily_counts" VALUES('preflight_ran','2026-12-31','','PASS',1,82.65);
INSERT INTO "daily_counts" VALUES('stop_checked','2026-12-31','stop','BLOCK',2,34.14);
CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    created_at TEXT NOT NULL, kind TEXT NOT NULL,
    run_id TEXT NOT NULL, session_id TEXT NOT NULL, project TEXT NOT NULL, subject TEXT NOT NULL,
    from_state TEXT NOT NULL, to_state TEXT NOT NULL, actor TEXT NOT NULL, cause TEXT NOT NULL,
    duration_ms REAL, data TEXT
);
INSERT INTO "events" VALUES(1,'2026-12-31 00:57:31.721','gate_decided','6709f954b432','s1','shop','1a','PENDING','PASS','timonel','No relevant lessons.',82.65,NULL);
INSERT INTO "events" VALUES(2,'2026-12-31 00:57:31.721','gate_decided','6709f954b432','s1','shop','1b','PENDING','PASS','timonel','shop is a new project: it has no checkpoint yet.',77.06,NULL);
INSERT INTO "events" VALUES(3,'2026-12-31 00:57:31.721','gate_decided','6709f954b432','s1','shop','1e','PENDING','SKIP','timonel','shop has no board.',52.29,NULL);
INSERT INTO "events" VALUES(4,'2026-12-31 00:57:31.721','mission_changed','','s1','shop','','','active','timonel','the first run of the gates',NULL,NULL);
INSERT INTO "events" VALUES(5,'2026-12-31 00:57:31.721','preflight_ran','6709f954b432','s1','shop','','','PASS','timonel','Total the cart',82.65,NULL);
INSERT INTO "events" VALUES(6,'2026-12-31 00:57:31.964','change_audited','db528c605291','s1','shop','Bash','','BLOCK','agent','no-pip',163.39,NULL);
INSERT INTO "events" VALUES(7,'2026-12-31 00:57:31.964','finding_raised','db528c605291','s1','shop','no-pip','','BLOCK','agent','pip install a',NULL,'{"pass_id":"u5s","path":"","line":null}');
INSERT INTO "events" VALUES(8,'2026-12-31 00:57:31.995','change_audited','e7b66e6a181e','s1','shop','Bash','','BLOCK','agent','no-pip',9.73,NULL);
INSERT INTO "events" VALUES(9,'2026-12-31 00:57:31.995','finding_raised','e7b66e6a181e','s1','shop','no-pip','','BLOCK','agent','pip install b',NULL,'{"pass_id":"s8g","path":"","line":null}');
INSERT INTO "events" VALUES(10,'2026-12-31 00:57:32.010','finding_waived','','s1','shop','no-pip','','','person','fine',NULL,'{"path":""}');
INSERT INTO "events" VALUES(11,'2026-12-31 00:57:32.022','finding_waived','','s1','shop','no-pip','','','person','fine',NULL,'{"path":""}');
INSERT INTO "events" VALUES(12,'2026-12-31 00:57:32.071','change_audited','276a4cc4e1f1','s1','shop','Bash','','BLOCK','agent','no-pip; no-print',33.43,NULL);
INSERT INTO "events" VALUES(13,'2026-12-31 00:57:32.071','finding_raised','276a4cc4e1f1','s1','shop','no-pip','','BLOCK','agent','pip install c',NULL,'{"pass_id":"y5r","path":"","line":null}');
INSERT INTO "events" VALUES(14,'2026-12-31 00:57:32.071','finding_raised','276a4cc4e1f1','s1','shop','no-print','','BLOCK','agent','print(1)',NULL,'{"pass_id":"y5r","path":"a.py","line":1}');
INSERT INTO "events" VALUES(15,'2026-12-31 00:57:32.071','finding_raised','276a4cc4e1f1','s1','shop','no-print','','BLOCK','agent','print(2)',NULL,'{"pass_id":"y5r","path":"b.py","line":1}');
INSERT INTO "events" VALUES(16,'2026-12-31 00:57:32.091','change_audited','200950e30ea9','s1','shop','Bash','','WARN','agent','mind-make',6.33,NULL);
INSERT INTO "events" VALUES(17,'2026-12-31 00:57:32.091','finding_raised','200950e30ea9','s1','shop','mind-make','','WARN','agent','make all',NULL,'{"pass_id":"b8f","path":"","line":null}');
INSERT INTO "events" VALUES(18,'2026-12-31 00:57:32.109','change_audited','afbb84b00adc','s1','shop','Bash','','BLOCK','agent','tags',5.54,NULL);
INSERT INTO "events" VALUES(19,'2026-12-31 00:57:32.109','finding_raised','afbb84b00adc','s1','shop','tags','','BLOCK','agent','git tag v1',NULL,'{"pass_id":"s7v","path":"","line":null,"action":"remind"}');
INSERT INTO "events" VALUES(20,'2026-12-31 00:57:32.132','change_audited','fd82dbbf2622','s1','shop','Bash','','BLOCK','agent','push',6.74,NULL);
INSERT INTO "events" VALUES(21,'2026-12-31 00:57:32.132','finding_raised','fd82dbbf2622','s1','shop','push','','BLOCK','agent','git push origin docs',NULL,'{"pass_id":"j8v","path":"","line":null,"action":"ask"}');
INSERT INTO "events" VALUES(22,'2026-12-31 00:57:32.147','change_audited','441249cc9963','s1','shop','Bash','','BLOCK','agent','push',1.96,NULL);
INSERT INTO "events" VALUES(23,'2026-12-31 00:57:32.147','finding_raised','441249cc9963','s1','shop','push','','BLOCK','agent','git push origin main',NULL,'{"pass_id":"w7r","path":"","line":null,"action":"ask"}');
INSERT INTO "events" VALUES(24,'2026-12-31 00:57:32.159','finding_waived','','s1','shop','push','','','person','fine',NULL,'{"path":""}');
INSERT INTO "events" VALUES(25,'2026-12-31 00:57:32.189','change_audited','4de5082d1d97','s1','shop','Bash','','PASS','agent','',15.19,NULL);
INSERT INTO "events" VALUES(26,'2026-12-31 00:57:32.220','change_audited','3f4efb6ee8b2','s1','shop','Bash','','BLOCK','agent','push',3.64,NULL);
INSERT INTO "events" VALUES(27,'2026-12-31 00:57:32.220','finding_raised','3f4efb6ee8b2','s1','shop','push','','BLOCK','agent','git push yes',NULL,'{"pass_id":"v9r","path":"","line":null,"action":"ask"}');
INSERT INTO "events" VALUES(28,'2026-12-31 00:57:32.239','change_audited','c35e487fb6e4','s1','shop','Bash','','BLOCK','agent','push',5.18,NULL);
INSERT INTO "events" VALUES(29,'2026-12-31 00:57:32.239','finding_raised','c35e487fb6e4','s1','shop','push','','BLOCK','agent','git push open',NULL,'{"pass_id":"w6b","path":"","line":null,"action":"ask"}');
INSERT INTO "events" VALUES(30,'2026-12-31 00:57:32.253','ask_answered','','s1','shop','push','','PASS','person','the answer was yes',NULL,NULL);
INSERT INTO "events" VALUES(31,'2026-12-31 00:57:32.269','change_audited','96d5bf799a3b','s1','shop','Bash','','BLOCK','agent','push',4.51,NULL);
INSERT INTO "events" VALUES(32,'2026-12-31 00:57:32.269','finding_raised','96d5bf799a3b','s1','shop','push','','BLOCK','agent','git push no',NULL,'{"pass_id":"z3g","path":"","line":null,"action":"ask"}');
INSERT INTO "events" VALUES(33,'2026-12-31 00:57:32.283','ask_answered','','s1','shop','push','','BLOCK','person','the answer was no',NULL,NULL);
INSERT INTO "events" VALUES(34,'2026-12-31 00:57:32.298','change_audited','2875f5f0089a','s1','shop','Bash','','PASS','agent','',1.65,NULL);
INSERT INTO "events" VALUES(35,'2026-12-31 00:57:32.334','stop_checked','b0ffe5bd89e2','s1','shop','stop','','BLOCK','agent','check:lint',23.79,NULL);
INSERT INTO "events" VALUES(36,'2026-12-31 00:57:32.334','finding_raised','b0ffe5bd89e2','s1','shop','check:lint','','BLOCK','agent','The check `lint` fails',NULL,'{"pass_id":"z8w","path":"","line":null}');
INSERT INTO "events" VALUES(37,'2026-12-31 00:57:32.374','stop_checked','7154de0a14e2','s1','shop','stop','','BLOCK','agent','check:lint',10.35,NULL);
INSERT INTO "events" VALUES(38,'2026-12-31 00:57:32.374','finding_raised','7154de0a14e2','s1','shop','check:lint','','BLOCK','agent','The check `lint` fails',NULL,'{"pass_id":"z8w","path":"","line":null}');
CREATE TABLE gate_logs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session_id TEXT, gate_name TEXT, from_state TEXT, to_state TEXT, reason TEXT,
    created_at TEXT DEFAULT (datetime('now'))
, project TEXT, run_id TEXT, actor TEXT, duration_ms REAL);
INSERT INTO "gate_logs" VALUES(1,'s1','1a','PENDING','PASS','No relevant lessons.','2026-12-31 00:57:31.721','shop','6709f954b432','timonel',82.65);
INSERT INTO "gate_logs" VALUES(2,'s1','1b','PENDING','PASS','shop is a new project: it has no checkpoint yet.','2026-12-31 00:57:31.721','shop','6709f954b432','timonel',77.06);
INSERT INTO "gate_logs" VALUES(3,'s1','1e','PENDING','SKIP','shop has no board.','2026-12-31 00:57:31.721','shop','6709f954b432','timonel',52.29);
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
INSERT INTO "gate_state" VALUES(1,'s1','shop','1a','PASS',1,83,'No relevant lessons.','{}','2026-12-31 00:57:31.721','2026-12-31 00:57:31.721','[]');
INSERT INTO "gate_state" VALUES(2,'s1','shop','1b','PASS',1,77,'shop is a new project: it has no checkpoint yet.','{}','2026-12-31 00:57:31.721','2026-12-31 00:57:31.721','[]');
INSERT INTO "gate_state" VALUES(3,'s1','shop','1e','SKIP',1,52,'shop has no board.','{}','2026-12-31 00:57:31.721','2026-12-31 00:57:31.721','[]');
CREATE TABLE handovers (
    session_id TEXT NOT NULL, project TEXT NOT NULL, audience TEXT NOT NULL,
    requests TEXT NOT NULL, files TEXT NOT NULL, branch TEXT NOT NULL, answer TEXT NOT NULL,
    updated_at TEXT NOT NULL,
    PRIMARY KEY (session_id, project, audience)
);
CREATE TABLE judge_verdicts (question TEXT PRIMARY KEY, verdict TEXT NOT NULL, created_at TEXT NOT NULL);
CREATE TABLE marks (
    scope TEXT NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL, updated_at TEXT NOT NULL,
    PRIMARY KEY (scope, name)
);
INSERT INTO "marks" VALUES('s1','open turn','{"status": "PASS", "gates": [{"name": "1a", "state": "PASS", "mandatory": true, "duration_ms": 82.65, "message": "No relevant lessons."}, {"name": "1b", "state": "PASS", "mandatory": true, "duration_ms": 77.06, "message": "shop is a new project: it has no checkpoint yet."}, {"name": "1e", "state": "SKIP", "mandatory": true, "duration_ms": 52.29, "message": "shop has no board."}], "context": {"sender": "user", "topic": "Total the cart", "project": "shop"}, "context_envelope": {"memory_snippets": [], "checkpoint_state": null, "deck_cards": []}, "degraded": [], "timestamp": "2026-12-31T00:57:31.567+00:00"}','2026-12-31 00:57:31.776');
INSERT INTO "marks" VALUES('s1','handover turn','{"project": "shop", "audience": "", "began": 1798678651.7773612, "requests": ["Total the cart"]}','2026-12-31 00:57:31.776');
INSERT INTO "marks" VALUES('s1','greeted','["2026-12-31", "shop"]','2026-12-31 00:57:31.776');
INSERT INTO "marks" VALUES('s1','digest sent','["2026-12-31", "shop"]','2026-12-31 00:57:31.776');
INSERT INTO "marks" VALUES('','wording of u5s','["joined", "\n", ["joined", "\n  ", "Install with uv [no-pip]", ["filled", ["message", "Command: {text}"], {"text": "pip install a"}], ["filled", ["message", "Fix: {fix}"], {"fix": "Run `uv add`."}]]]','2026-12-31 00:57:31.964');
INSERT INTO "marks" VALUES('','wording of s8g','["joined", "\n", ["joined", "\n  ", "Install with uv [no-pip]", ["filled", ["message", "Command: {text}"], {"text": "pip install b"}], ["filled", ["message", "Fix: {fix}"], {"fix": "Run `uv add`."}]]]','2026-12-31 00:57:31.995');
INSERT INTO "marks" VALUES('','wording of y5r','["joined", "\n", ["joined", "\n  ", "Install with uv [no-pip]", ["filled", ["message", "Command: {text}"], {"text": "pip install c"}], ["filled", ["message", "Fix: {fix}"], {"fix": "Run `uv add`."}]], ["joined", "\n  ", "Use the logger [no-print]", "a.py:1: print(1)", ["filled", ["message", "Fix: {fix}"], {"fix": "Use logger.info."}]], ["joined", "\n  ", "Use the logger [no-print]", "b.py:1: print(2)", ["filled", ["message", "Fix: {fix}"], {"fix": "Use logger.info."}]]]','2026-12-31 00:57:32.071');
INSERT INTO "marks" VALUES('','wording of b8f','["joined", "\n", ["joined", "\n  ", "Mind make [mind-make]", ["filled", ["message", "Command: {text}"], {"text": "make all"}], ["filled", ["message", "Fix: {fix}"], {"fix": "Mind make"}]]]','2026-12-31 00:57:32.091');
INSERT INTO "marks" VALUES('','wording of s7v','["joined", "\n", ["joined", "\n  ", "Sign tags [tags]", ["filled", ["message", "Command: {text}"], {"text": "git tag v1"}], ["filled", ["message", "Fix: {fix}"], {"fix": "Sign tags"}]]]','2026-12-31 00:57:32.109');
INSERT INTO "marks" VALUES('s1','reminded','["tags"]','2026-12-31 00:57:32.109');
INSERT INTO "marks" VALUES('','wording of j8v','["joined", "\n", ["joined", "\n  ", "Ask before a push [push]", ["filled", ["message", "Command: {text}"], {"text": "git push origin docs"}], ["filled", ["message", "Fix: {fix}"], {"fix": "Ask before a push"}]]]','2026-12-31 00:57:32.132');
INSERT INTO "marks" VALUES('','wording of w7r','["joined", "\n", ["joined", "\n  ", "Ask before a push [push]", ["filled", ["message", "Command: {text}"], {"text": "git push origin main"}], ["filled", ["message", "Fix: {fix}"], {"fix": "Ask before a push"}]]]','2026-12-31 00:57:32.147');
INSERT INTO "marks" VALUES('','wording of v9r','["joined", "\n", ["joined", "\n  ", "Ask before a push [push]", ["filled", ["message", "Command: {text}"], {"text": "git push yes"}], ["filled", ["message", "Fix: {fix}"], {"fix": "Ask before a push"}]]]','2026-12-31 00:57:32.220');
INSERT INTO "marks" VALUES('','wording of w6b','["joined", "\n", ["joined", "\n  ", "Ask before a push [push]", ["filled", ["message", "Command: {text}"], {"text": "git push open"}], ["filled", ["message", "Fix: {fix}"], {"fix": "Ask before a push"}]]]','2026-12-31 00:57:32.239');
INSERT INTO "marks" VALUES('','wording of z3g','["joined", "\n", ["joined", "\n  ", "Ask before a push [push]", ["filled", ["message", "Command: {text}"], {"text": "git push no"}], ["filled", ["message", "Fix: {fix}"], {"fix": "Ask before a push"}]]]','2026-12-31 00:57:32.269');
INSERT INTO "marks" VALUES('','wording of z8w','["joined", "\n", ["joined", "\n  ", ["filled", ["message", "The check `{name}` fails"], {"name": "lint"}], ["filled", ["message", "Before this turn {earlier}. Now it exits {status}:"], {"earlier": ["message", "it passed (exit 0)"], "status": "1"}], "a TODO is left", ["filled", ["message", "Fix: {fix}"], {"fix": ["message", "Make it pass without weakening it."]}]]]','2026-12-31 00:57:32.374');
INSERT INTO "marks" VALUES('s1','audit-sent-back','2','2026-12-31 00:57:32.377');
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
INSERT INTO "missions" VALUES(1,'s1','shop','active',3,3,'2026-12-31 00:57:31.721',NULL,'2026-12-31 00:57:31.721');
CREATE TABLE observations (
    id TEXT PRIMARY KEY,
    standard TEXT NOT NULL, kind TEXT NOT NULL, project TEXT NOT NULL, path TEXT NOT NULL,
    bad TEXT NOT NULL, good TEXT NOT NULL,
    member TEXT NOT NULL DEFAULT '', created_at TEXT NOT NULL
);
INSERT INTO "observations" VALUES('a470d2d3321ff9894b2959935adde483','mind-make','warn','shop','','make all','','','2026-12-31 00:57:32.091');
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
INSERT INTO "schema_version" VALUES(1,'ultratimonel','2026-12-31 00:57:31');
INSERT INTO "schema_version" VALUES(101,'timonel','2026-12-31 00:57:31');
INSERT INTO "schema_version" VALUES(102,'audit','2026-12-31 00:57:31');
INSERT INTO "schema_version" VALUES(103,'team','2026-12-31 00:57:31');
INSERT INTO "schema_version" VALUES(104,'calls','2026-12-31 00:57:31');
INSERT INTO "schema_version" VALUES(105,'handovers','2026-12-31 00:57:31');
INSERT INTO "schema_version" VALUES(106,'findings','2026-12-31 00:57:31');
CREATE TABLE sessions (
    id TEXT PRIMARY KEY, sender TEXT, topic TEXT, project TEXT,
    created_at TEXT DEFAULT (datetime('now'))
, host TEXT, folder TEXT, turns INTEGER NOT NULL DEFAULT 0, seen_at TEXT);
INSERT INTO "sessions" VALUES('s1','user','Total the cart','shop','2026-12-31 00:57:31.721','claude-code','/tmp/user/shop',1,'2026-12-31 00:57:31.721');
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
INSERT INTO "tickets" VALUES('u5s','0b83fe002c7eab8324c77461a6fc31e8','finding','s1','shop','no-pip','Install with uv [no-pip]
  Command: pip install a
  Fix: Run `uv add`.','{"finding":"a33a709deb898eb7cd5ef17bb3415df0","path":"","about":"command"}','2026-12-31 00:57:31.964');
INSERT INTO "tickets" VALUES('s8g','114185af4b0658c9ad82bbc09fbc0bd6','finding','s1','shop','no-pip','Install with uv [no-pip]
  Command: pip install b
  Fix: Run `uv add`.','{"finding":"7eba68d8daa93e1df2cc80b4d15fa9f7","path":"","about":"command"}','2026-12-31 00:57:31.995');
INSERT INTO "tickets" VALUES('y5r','f29a55a874d9e8c415c882a3eb5be77f','finding','s1','shop','no-pip','Install with uv [no-pip]
  Command: pip install c
  Fix: Run `uv add`.
Use the logger [no-print]
  a.py:1: print(1)
  Fix: Use logger.info.
Use the logger [no-print]
  b.py:1: print(2)
  Fix: Use logger.info.','{"finding":"756a2b7acd927ab5025df9ea998c0e18","path":"","about":"command","others":[{"finding":"4a9a39304bcab1cda5128e25ccb650c2","path":"a.py","about":"line","standard":"no-print","project":"shop"},{"finding":"2f9064a854c5db1ba9190eb883d9e159","path":"b.py","about":"line","standard":"no-print","project":"shop"}]}','2026-12-31 00:57:32.071');
INSERT INTO "tickets" VALUES('b8f','e36437fe4bb1fc819cda55493d934797','finding','s1','shop','mind-make','Mind make [mind-make]
  Command: make all
  Fix: Mind make','{"finding":"d1ee231855632147f1569c0de07fca6f","path":"","about":"command","warning":true}','2026-12-31 00:57:32.091');
INSERT INTO "tickets" VALUES('s7v','7d024d1cf2bc10655bdca8e66eae5673','finding','s1','shop','tags','Sign tags [tags]
  Command: git tag v1
  Fix: Sign tags','{"finding":"070cd7231d4efa1ac9530ed8746066b2","path":"","about":"command"}','2026-12-31 00:57:32.109');
INSERT INTO "tickets" VALUES('j8v','736bef5130e47282612a2bad9773e54d','finding','s1','shop','push','Ask before a push [push]
  Command: git push origin docs
  Fix: Ask before a push','{"finding":"cfe1fec4e4a865909aa2fe31ec343474","path":"","about":"command","once":true}','2026-12-31 00:57:32.132');
INSERT INTO "tickets" VALUES('w7r','4a487e3a19cbc88a30a60fb5103032dc','finding','s1','shop','push','Ask before a push [push]
  Command: git push origin main
  Fix: Ask before a push','{"finding":"4036e4705179f039095810c552a5f0d5","path":"","about":"command","once":true}','2026-12-31 00:57:32.147');
INSERT INTO "tickets" VALUES('v9r','db8be99d853cc742d769af6e613637cc','finding','s1','shop','push','Ask before a push [push]
  Command: git push yes
  Fix: Ask before a push','{"finding":"f9fd6fdc903d821d0e1b312668f525c2","path":"","about":"command","once":true}','2026-12-31 00:57:32.220');
INSERT INTO "tickets" VALUES('w6b','2c3ab43b01a7811b1a97493e60181027','finding','s1','shop','push','Ask before a push [push]
  Command: git push open
  Fix: Ask before a push','{"finding":"e07cdcf94c000db466a19020906ff6ba","path":"","about":"command","once":true}','2026-12-31 00:57:32.239');
INSERT INTO "tickets" VALUES('z3g','e365470fb6b94450b17ce3210c27f0d9','finding','s1','shop','push','Ask before a push [push]
  Command: git push no
  Fix: Ask before a push','{"finding":"f0f532755bcbf76db63e0092af6b61ac","path":"","about":"command","once":true}','2026-12-31 00:57:32.269');
INSERT INTO "tickets" VALUES('z8w','cb9f09fb0da3809683d2d65b5a4706bf','finding','s1','shop','check:lint','The check `lint` fails
  Before this turn it passed (exit 0). Now it exits 1:
  a TODO is left
  Fix: Make it pass without weakening it.','{"finding":"752963d382b0a88a92559f8886978dee","path":"","about":"check"}','2026-12-31 00:57:32.374');
CREATE TABLE user_messages (
    id INTEGER PRIMARY KEY,
    session_id TEXT NOT NULL, project TEXT NOT NULL, text TEXT NOT NULL, created_at TEXT NOT NULL
);
CREATE TABLE waivers (
    fingerprint TEXT PRIMARY KEY,
    standard TEXT NOT NULL, project TEXT NOT NULL, actor TEXT NOT NULL, reason TEXT NOT NULL,
    created_at TEXT NOT NULL
);
INSERT INTO "waivers" VALUES('a33a709deb898eb7cd5ef17bb3415df0','no-pip','shop','person','fine','2026-12-31 00:57:32.022');
CREATE INDEX idx_missions_active ON missions (status, started_at);
CREATE INDEX sessions_by_time ON sessions (seen_at);
CREATE INDEX gate_state_open ON gate_state (gate_name, updated_at) WHERE state IN ('WARN', 'BLOCK');
CREATE INDEX tickets_by_time ON tickets (raised_at);
CREATE INDEX events_by_session ON events (session_id);
CREATE INDEX events_by_kind ON events (kind, subject);
CREATE INDEX user_messages_by_session ON user_messages (session_id);
CREATE INDEX user_messages_by_time ON user_messages (created_at);
CREATE INDEX observations_by_standard ON observations (standard, created_at);
CREATE INDEX calls_by_session ON calls (session_id);
CREATE INDEX handovers_by_audience ON handovers (audience, updated_at);
CREATE INDEX findings_by_time ON events (kind, created_at, subject, project, to_state)
WHERE kind = 'finding_raised';
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('events',38);
INSERT INTO "sqlite_sequence" VALUES('gate_logs',3);
INSERT INTO "sqlite_sequence" VALUES('gate_state',3);
INSERT INTO "sqlite_sequence" VALUES('checkpoints',3);
INSERT INTO "sqlite_sequence" VALUES('missions',1);
COMMIT;
