"""The tables, and the mark by which a file is known to be ours."""

APPLICATION_ID = int.from_bytes(b"RGLS")

_FORMAT_1 = """
CREATE TABLE clock (time INTEGER NOT NULL, uptime INTEGER NOT NULL);
CREATE TABLE models (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT UNIQUE,  -- null while a deleted model's rows are being removed
    generation TEXT NOT NULL,
    record BLOB NOT NULL,
    manifest BLOB NOT NULL DEFAULT x'',
    sequence INTEGER NOT NULL DEFAULT 0,
    chain BLOB NOT NULL DEFAULT x'',
    bytes INTEGER NOT NULL DEFAULT 0,
    counters BLOB NOT NULL DEFAULT x'7b7d',  -- JSON
    lease_owner TEXT NOT NULL DEFAULT '',
    lease_ends INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE payloads (id INTEGER PRIMARY KEY AUTOINCREMENT, payload BLOB NOT NULL);
CREATE TABLE log (
    model INTEGER NOT NULL,
    sequence INTEGER NOT NULL,
    time INTEGER NOT NULL,
    kind BLOB NOT NULL,
    digest BLOB NOT NULL,
    chain BLOB NOT NULL,
    size INTEGER NOT NULL,
    payload INTEGER,
    outcome BLOB NOT NULL,
    head BLOB NOT NULL,
    UNIQUE (model, sequence)
);
CREATE TABLE events (
    model INTEGER NOT NULL,
    field BLOB NOT NULL,  -- 'd' or 'e' (decision, example), then the id
    due INTEGER NOT NULL,  -- the uptime at which to close or forget it
    payload INTEGER NOT NULL,
    state BLOB NOT NULL,  -- the join's, as JSON
    head BLOB NOT NULL,
    UNIQUE (model, field)
);
CREATE INDEX events_due ON events (model, due);
CREATE TABLE chunks (
    model INTEGER NOT NULL,
    blob TEXT NOT NULL,
    position INTEGER NOT NULL,
    chunk BLOB NOT NULL,
    UNIQUE (model, blob, position)
)
"""

_FORMAT_2 = """
CREATE TABLE cells (
    model INTEGER NOT NULL,
    key BLOB NOT NULL,
    due INTEGER NOT NULL,
    wakes INTEGER NOT NULL,
    owner TEXT NOT NULL,
    sequence INTEGER NOT NULL,
    value BLOB NOT NULL,
    UNIQUE (model, key)
);
CREATE INDEX cells_due ON cells (model, wakes, due);
CREATE TABLE listed (
    model INTEGER NOT NULL,
    owner TEXT NOT NULL,
    sequence INTEGER NOT NULL,
    key BLOB NOT NULL,  -- of a cell, or the field of an open decision
    UNIQUE (model, owner, sequence, key)
)
"""

STEPS = (_FORMAT_1, _FORMAT_2)
"""What each format added. A file takes those that it lacks."""
