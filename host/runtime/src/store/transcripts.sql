CREATE TABLE transcripts (
    session TEXT NOT NULL, position BIGINT NOT NULL, entry TEXT NOT NULL, PRIMARY KEY (session, position)
);

CREATE TABLE headlines (
    session TEXT PRIMARY KEY, user_name TEXT NOT NULL, updated BIGINT NOT NULL, headline TEXT NOT NULL
);
CREATE INDEX headlines_by_time ON headlines (updated);
CREATE INDEX headlines_by_user ON headlines (user_name, updated);
