-- A period's findings are listed and counted without reading any other event.
CREATE INDEX findings_by_time ON events (kind, created_at, subject, project, to_state)
WHERE kind = 'finding_raised';
