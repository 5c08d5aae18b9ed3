CREATE TABLE IF NOT EXISTS users (
    tenant TEXT NOT NULL,
    name TEXT NOT NULL,
    is_admin BOOLEAN NOT NULL,
    key_hash TEXT NOT NULL UNIQUE,
    PRIMARY KEY (tenant, name)
);

-- Each tenant has its own. A new ticket gets the first.
CREATE TABLE IF NOT EXISTS statuses (
    tenant TEXT NOT NULL,
    name TEXT NOT NULL,
    position INTEGER NOT NULL,
    PRIMARY KEY (tenant, name)
);

-- The last ticket number of each tenant, so that a deleted ticket's is never given out again.
CREATE TABLE IF NOT EXISTS counters (
    tenant TEXT PRIMARY KEY,
    last INTEGER NOT NULL
);

CREATE TABLE IF NOT EXISTS tickets (
    tenant TEXT NOT NULL,
    id INTEGER NOT NULL,
    title TEXT NOT NULL,
    status TEXT NOT NULL,
    assignee TEXT,
    PRIMARY KEY (tenant, id),
    FOREIGN KEY (tenant, status) REFERENCES statuses,
    FOREIGN KEY (tenant, assignee) REFERENCES users
);

CREATE TABLE IF NOT EXISTS attachments (
    tenant TEXT NOT NULL,
    ticket INTEGER NOT NULL,
    name TEXT NOT NULL,
    bytes BLOB NOT NULL,
    PRIMARY KEY (tenant, ticket, name),
    FOREIGN KEY (tenant, ticket) REFERENCES tickets ON DELETE CASCADE
);

CREATE TABLE IF NOT EXISTS audit_log (
    id INTEGER PRIMARY KEY,
    tenant TEXT NOT NULL,
    user TEXT NOT NULL,
    tool TEXT NOT NULL,
    arguments TEXT NOT NULL,
    outcome TEXT NOT NULL,
    at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);

CREATE INDEX IF NOT EXISTS audit_log_by_tenant ON audit_log (tenant, id);
