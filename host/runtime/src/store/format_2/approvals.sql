-- While only the results of one reply have tainted a session: that reply, whose own calls are not tainted by them.
ALTER TABLE sessions ADD COLUMN tainted_by_reply BIGINT NOT NULL DEFAULT -1;

-- Approvals that are asked for together share a question, and are answered and run in the order of `position`.
ALTER TABLE approvals ADD COLUMN question TEXT NOT NULL DEFAULT '';
ALTER TABLE approvals ADD COLUMN position BIGINT NOT NULL DEFAULT 0;
UPDATE approvals SET question = id;
CREATE INDEX approvals_by_question ON approvals (question, position);
CREATE INDEX allowances_by_approval ON allowances (approval);

-- Calls that wait for a yes to a call of their own, each with what its next run must be given again.
CREATE TABLE suspended (id TEXT PRIMARY KEY, fingerprint TEXT NOT NULL, expires BIGINT NOT NULL, run TEXT NOT NULL);
CREATE INDEX suspended_by_fingerprint ON suspended (fingerprint);
