-- While only the results of one reply have tainted a session: that reply, whose own calls are not tainted by them.
ALTER TABLE sessions ADD COLUMN tainted_by_reply BIGINT NOT NULL DEFAULT -1;
