CREATE INDEX ON tasks (project_id, id) WHERE available_at IS NOT NULL;
