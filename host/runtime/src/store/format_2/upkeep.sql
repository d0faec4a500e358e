-- Who is signed in to the console. `digest` is that of the secret which their browser holds.
CREATE TABLE sign_ins (
    digest TEXT PRIMARY KEY, user_name TEXT NOT NULL, expires BIGINT NOT NULL, sign_in TEXT NOT NULL
);
