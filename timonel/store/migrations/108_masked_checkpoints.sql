-- Earlier releases stored a checkpoint as it was given. schema.py defines `scrubbed_json`.
PRAGMA secure_delete = ON;
UPDATE project_checkpoints SET state = scrubbed_json(state);
UPDATE marks SET value = scrubbed_json(value) WHERE name = 'open turn';
