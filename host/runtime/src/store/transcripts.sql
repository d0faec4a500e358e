CREATE TABLE transcripts (
    session TEXT NOT NULL, position BIGINT NOT NULL, entry TEXT NOT NULL, PRIMARY KEY (session, position)
);
