-- Changes to files. `changes` is the set as JSON, and `state` says what has become of it.
CREATE TABLE change_sets (
    id TEXT PRIMARY KEY, seq BIGINT NOT NULL, session TEXT NOT NULL, call TEXT NOT NULL, state TEXT NOT NULL,
    at BIGINT NOT NULL, changes TEXT NOT NULL
);
CREATE INDEX change_sets_by_session ON change_sets (session, state, seq);
CREATE INDEX change_sets_by_seq ON change_sets (seq);

-- The bytes that sets refer to. Those of a large file lie in the workspace, and `content` is then empty.
CREATE TABLE change_contents (name TEXT PRIMARY KEY, size BIGINT NOT NULL, content BYTEA NOT NULL);
CREATE TABLE change_uses (change_set TEXT NOT NULL, name TEXT NOT NULL, PRIMARY KEY (change_set, name)) {compact};
CREATE INDEX change_uses_by_name ON change_uses (name);

-- Differs whenever what a session has staged does, so that a process can tell whether its copy is current.
CREATE TABLE staged_revisions (session TEXT PRIMARY KEY, revision TEXT NOT NULL) {compact};
