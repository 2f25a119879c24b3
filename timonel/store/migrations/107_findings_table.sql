-- Each finding, and what came of it. Its `id` is that of its `finding_raised` event, and `day` is local.
-- `repeat_of` is the first finding of the same turn, when the stop gate finds the same thing again.
CREATE TABLE findings (
    id INTEGER PRIMARY KEY,
    created_at TEXT NOT NULL, day TEXT NOT NULL,
    lesson TEXT NOT NULL, rule_version TEXT NOT NULL, project TEXT NOT NULL,
    session_id TEXT NOT NULL, run_id TEXT NOT NULL, call_id INTEGER, tool TEXT NOT NULL, actor TEXT NOT NULL,
    title TEXT NOT NULL, about TEXT NOT NULL, path TEXT NOT NULL, line INTEGER, excerpt TEXT NOT NULL,
    reason TEXT NOT NULL, fix TEXT NOT NULL,
    action TEXT NOT NULL, outcome TEXT NOT NULL, repeat_of INTEGER,
    fingerprint TEXT NOT NULL, pass_id TEXT NOT NULL
);

-- The findings counted by day. The triggers at the end keep it, and it outlasts the retention.
CREATE TABLE finding_counts (
    day TEXT NOT NULL, lesson TEXT NOT NULL, project TEXT NOT NULL,
    action TEXT NOT NULL, outcome TEXT NOT NULL, is_repeat INTEGER NOT NULL,
    total INTEGER NOT NULL, last_at TEXT NOT NULL,
    PRIMARY KEY (day, lesson, project, action, outcome, is_repeat)
) WITHOUT ROWID;

-- The rest rebuilds the findings of 1.0 and 1.1, which kept them as events, with their wording in tickets.

-- A ticket's message described up to five findings, each as a heading and indented lines (here char(31)).
CREATE TEMP TABLE old_wording (
    ticket TEXT, place INTEGER, heading TEXT, lines TEXT, PRIMARY KEY (ticket, place)
);
WITH RECURSIVE part (ticket, place, text, rest) AS (
    SELECT id, -1, '', replace(message, char(10) || '  ', char(31)) || char(10) FROM tickets WHERE kind = 'finding'
    UNION ALL
    SELECT ticket, place + 1, substr(rest, 1, instr(rest, char(10)) - 1) || char(31), substr(rest, instr(rest, char(10)) + 1)
    FROM part WHERE rest != '' AND place < 4
)
INSERT INTO old_wording
SELECT ticket, place, substr(text, 1, instr(text, char(31)) - 1), substr(text, instr(text, char(31)))
FROM part WHERE place >= 0;

-- A call and its findings were written in one transaction, so they have one time.
CREATE TEMP TABLE old_calls (created_at TEXT PRIMARY KEY, id INTEGER);
INSERT INTO old_calls SELECT created_at, id FROM calls GROUP BY created_at HAVING count(*) = 1;

WITH raised AS MATERIALIZED (
    SELECT *, coalesce(json_extract(data, '$.pass_id'), '') AS pass_id,
        iif(to_state = 'WARN', 'warn', coalesce(json_extract(data, '$.action'), 'block')) AS action,
        row_number() OVER (PARTITION BY run_id, json_extract(data, '$.pass_id') ORDER BY id) - 1 AS nth,
        (
            SELECT audit.id FROM events AS audit NOT INDEXED
            WHERE audit.id BETWEEN events.id - 21 AND events.id - 1 AND audit.run_id = events.run_id
                AND audit.kind IN ('change_audited', 'stop_checked')
            ORDER BY audit.id DESC LIMIT 1
        ) AS audit_id
    FROM events WHERE kind = 'finding_raised'
), ticketed AS MATERIALIZED (
    SELECT raised.*, coalesce(heading, '') AS heading, coalesce(lines, char(31)) AS lines,
        coalesce(json_extract(detail, printf('$.others[%d]', iif(nth, nth - 1, 9999))), detail) AS detail,
        instr(heading, ' [' || raised.subject || ']') AS id_at
    FROM raised
    LEFT JOIN tickets ON tickets.id = pass_id AND tickets.kind = 'finding'
        AND tickets.session_id = raised.session_id AND raised_at >= raised.created_at
    LEFT JOIN old_wording ON ticket = tickets.id
        AND place = iif(json_extract(detail, '$.others') IS NULL, 0, nth)
), worded AS MATERIALIZED (
    -- A lesson's first line gave the place, which the event has too.
    SELECT *, iif(
        id_at AND (cause != '' OR json_extract(data, '$.path') != ''),
        substr(lines, instr(substr(lines, 2), char(31)) + 1), lines
    ) || 'Mended before: ' AS rest
    FROM ticketed
), cut AS MATERIALIZED (
    SELECT *, substr(rest, 1, instr(rest, char(31) || 'Mended before: ') - 1) || char(31) || 'Fix: ' AS words
    FROM worded
)
INSERT INTO findings
SELECT cut.id, cut.created_at, date(cut.created_at, 'localtime'), cut.subject, '', cut.project,
    cut.session_id, cut.run_id, iif(audit.kind = 'change_audited', old_calls.id, NULL),
    coalesce(audit.subject, ''), cut.actor,
    iif(id_at, substr(heading, 1, id_at - 1), iif(heading = cut.cause, heading, '')),
    coalesce(json_extract(detail, '$.about'), ''), coalesce(json_extract(cut.data, '$.path'), ''),
    json_extract(cut.data, '$.line'), iif(heading = cut.cause, '', cut.cause),
    replace(trim(substr(words, 1, instr(words, char(31) || 'Fix: ')), char(31)), char(31), char(10)),
    replace(replace(substr(words, instr(words, char(31) || 'Fix: ') + 6), char(31) || 'Fix: ', ''), char(31), char(10)),
    action, CASE action WHEN 'warn' THEN 'warned' WHEN 'remind' THEN 'reminded' ELSE 'stopped' END, NULL,
    coalesce(json_extract(detail, '$.finding'), ''), pass_id
FROM cut LEFT JOIN events AS audit ON audit.id = audit_id LEFT JOIN old_calls ON old_calls.created_at = cut.created_at
ORDER BY cut.id;

CREATE INDEX old_findings ON findings (session_id, lesson, id);

-- A finding at the stop kept its pass id for as long as it stood.
WITH at_stop AS MATERIALIZED (
    SELECT id, run_id, session_id, pass_id, (
        SELECT events.id FROM events INDEXED BY events_by_session
        WHERE events.session_id = findings.session_id AND events.id < findings.id AND kind = 'preflight_ran'
        ORDER BY events.id DESC LIMIT 1
    ) AS turn
    FROM findings WHERE tool = 'stop' AND action != 'warn'
), firsts AS (
    SELECT id, run_id, first_value(id) OVER same AS first_id, first_value(run_id) OVER same AS first_run
    FROM at_stop WINDOW same AS (PARTITION BY session_id, pass_id, turn ORDER BY id)
)
UPDATE findings SET repeat_of = first_id FROM firsts WHERE firsts.id = findings.id AND first_run != firsts.run_id;

-- An answer named only its rule. It goes to that rule's latest question, unless the call says otherwise.
WITH answered AS MATERIALIZED (
    SELECT subject, session_id, to_state, (
        SELECT run_id FROM findings
        WHERE findings.session_id = events.session_id AND lesson = subject AND findings.id < events.id AND action = 'ask'
        ORDER BY findings.id DESC LIMIT 1
    ) AS asked_in
    FROM events WHERE kind = 'ask_answered'
)
UPDATE findings SET outcome = iif(to_state = 'BLOCK', 'refused', iif(call_id, outcome, 'allowed'))
FROM answered
WHERE findings.session_id = answered.session_id AND lesson = subject AND run_id = asked_in AND action = 'ask';

UPDATE findings SET outcome = iif(asked != '', 'asked', 'allowed')
FROM calls WHERE calls.id = call_id AND findings.action = 'ask' AND result != 'refused';

-- A waiver that still stands names its finding. One that was used up shows in the call that was made again.
WITH candidate AS MATERIALIZED (
    SELECT events.id AS waiving, findings.*, waivers.created_at = events.created_at AS is_named,
        waivers.created_at > events.created_at AS is_named_later,
        iif(findings.action = 'ask', (
            SELECT min(again.id) FROM calls AS stopped JOIN calls AS again USING (session_id, action)
            WHERE stopped.id = call_id AND again.created_at >= events.created_at AND again.result != 'refused'
        ), NULL) AS retry
    FROM events
    JOIN findings ON findings.session_id = events.session_id AND lesson = subject AND findings.id < events.id
        AND path = json_extract(data, '$.path') AND findings.action != 'remind'
    LEFT JOIN waivers USING (fingerprint)
    WHERE kind = 'finding_waived'
), chosen AS MATERIALIZED (
    SELECT * FROM (
        SELECT session_id, lesson, run_id, pass_id, row_number() OVER (
            PARTITION BY waiving ORDER BY is_named IS NOT 1, retry NULLS LAST, is_named_later IS NOT 1, id DESC
        ) AS rank
        FROM candidate
    ) WHERE rank = 1
)
UPDATE findings SET outcome = iif(action = 'ask', 'allowed', 'waived')
WHERE (session_id, lesson, run_id, pass_id) IN (SELECT session_id, lesson, run_id, pass_id FROM chosen);

UPDATE findings SET outcome = 'waived'
WHERE id IN (SELECT repeat_of FROM findings WHERE outcome = 'waived' AND repeat_of IS NOT NULL);

INSERT INTO finding_counts
SELECT day, lesson, project, action, outcome, repeat_of IS NOT NULL, count(*), max(created_at)
FROM findings GROUP BY 1, 2, 3, 4, 5, 6;

-- Of the days that were past the retention, only the counts are left.
WITH totals AS (
    SELECT day, subject,
        sum(total * (kind = 'finding_raised' AND outcome = 'BLOCK')) AS blocked,
        sum(total * (kind = 'finding_raised' AND outcome = 'WARN')) AS warned,
        sum(total * (kind = 'finding_waived' OR (kind = 'ask_answered' AND outcome = 'PASS'))) AS waived
    FROM daily_counts
    WHERE kind IN ('finding_raised', 'finding_waived', 'ask_answered') AND day < coalesce(
        (SELECT date(created_at, 'localtime') FROM events WHERE kind NOT LIKE 'note_%' ORDER BY id LIMIT 1), '9999'
    )
    GROUP BY day, subject
), outcomes (day, lesson, action, outcome, total) AS (
    SELECT day, subject, 'block', 'stopped', blocked - waived FROM totals
    UNION ALL SELECT day, subject, 'block', 'waived', min(blocked, waived) FROM totals
    UNION ALL SELECT day, subject, 'warn', 'warned', warned FROM totals
)
INSERT OR IGNORE INTO finding_counts
SELECT day, lesson, '', action, outcome, 0, total, datetime(day, '+12 hours', 'utc') FROM outcomes WHERE total > 0;

DROP TABLE old_wording;
DROP TABLE old_calls;
DROP INDEX old_findings;
DROP INDEX findings_by_time;
ALTER TABLE calls DROP COLUMN asked;

CREATE INDEX findings_by_day ON findings (day, id, lesson, project, action, outcome, repeat_of);
CREATE INDEX findings_by_pass_id ON findings (pass_id);
CREATE INDEX findings_unanswered ON findings (call_id) WHERE outcome = 'asked';
CREATE INDEX findings_repeated ON findings (repeat_of) WHERE repeat_of IS NOT NULL;
CREATE INDEX finding_counts_by_lesson ON finding_counts (lesson, day);

CREATE TRIGGER finding_added AFTER INSERT ON findings BEGIN
    INSERT INTO finding_counts
    VALUES (new.day, new.lesson, new.project, new.action, new.outcome, new.repeat_of IS NOT NULL, 1, new.created_at)
    ON CONFLICT DO UPDATE SET total = total + 1, last_at = max(last_at, excluded.last_at);
END;

CREATE TRIGGER finding_decided AFTER UPDATE OF outcome ON findings BEGIN
    UPDATE finding_counts SET total = total - 1
    WHERE (day, lesson, project, action, outcome, is_repeat)
        = (old.day, old.lesson, old.project, old.action, old.outcome, old.repeat_of IS NOT NULL);
    INSERT INTO finding_counts
    VALUES (new.day, new.lesson, new.project, new.action, new.outcome, new.repeat_of IS NOT NULL, 1, new.created_at)
    ON CONFLICT DO UPDATE SET total = total + 1, last_at = max(last_at, excluded.last_at);
END;
