-- Times are milliseconds since 1970. {rowid} is the engine's 64-bit primary key.

CREATE TABLE audit (seq {rowid}, line TEXT NOT NULL);

-- Which blocks of the audit mention a user, tool, session, status or hour. An index with a row
-- for each record would cost every call several more page writes.
CREATE TABLE audit_tags (tag {text} NOT NULL, block BIGINT NOT NULL, PRIMARY KEY (tag, block)) {compact};

-- Calls whose intent is recorded and whose outcome is not. A row is also the lease on its bucket.
CREATE TABLE running (
    id TEXT PRIMARY KEY, owner TEXT NOT NULL, deadline BIGINT NOT NULL, bucket TEXT, entry TEXT NOT NULL
);

-- Calls that could change something: what `undo` and a resumed run go by.
CREATE TABLE effects (
    seq {rowid}, id TEXT NOT NULL UNIQUE, session TEXT NOT NULL, effect TEXT NOT NULL, outcome TEXT
);
CREATE INDEX effects_by_session ON effects (session, seq);

-- `open_until` is when it expires, and 0 once it is spent or its denial was delivered.
CREATE TABLE approvals (
    id TEXT PRIMARY KEY, user_name TEXT NOT NULL, fingerprint TEXT NOT NULL, state TEXT NOT NULL,
    open_until BIGINT NOT NULL, created BIGINT NOT NULL, yeses BIGINT NOT NULL, approval TEXT NOT NULL
);
CREATE INDEX approvals_by_user ON approvals (user_name, open_until);
CREATE INDEX approvals_by_expiry ON approvals (open_until);

CREATE TABLE allowances (scope TEXT PRIMARY KEY, approval TEXT NOT NULL, approver TEXT NOT NULL) {compact};

-- A counter's `used` is the sum of its charges, which leave it as they age out of the window.
CREATE TABLE counters (name TEXT PRIMARY KEY, used BIGINT NOT NULL) {compact};
CREATE TABLE charges (
    counter TEXT NOT NULL, at BIGINT NOT NULL, amount BIGINT NOT NULL, PRIMARY KEY (counter, at)
) {compact};

CREATE TABLE sessions (id TEXT PRIMARY KEY, user_name TEXT NOT NULL, tainted BIGINT NOT NULL) {compact};

CREATE TABLE buckets (name TEXT PRIMARY KEY, used BIGINT NOT NULL) {compact};
CREATE TABLE state (bucket TEXT NOT NULL, name BYTEA NOT NULL, content BYTEA NOT NULL, PRIMARY KEY (bucket, name));

CREATE TABLE tokens (digest TEXT PRIMARY KEY, token TEXT NOT NULL);

CREATE TABLE settings (name TEXT PRIMARY KEY, content BYTEA NOT NULL);
