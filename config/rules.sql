-- The table that etl.yaml reads, for MySQL, with its two rules. SQLite takes it as it is.
-- MySQL drops a single backslash from a quoted value, so type the pattern \d+ as \\d+.
CREATE TABLE rules (
  id             VARCHAR(64) PRIMARY KEY,
  source_topic   VARCHAR(255),
  explode        TEXT,
  vars           TEXT,
  filter         TEXT,
  transform      TEXT,
  target_topic   VARCHAR(1024),
  target_key     TEXT,
  target_headers TEXT,
  priority       INT     NOT NULL DEFAULT 0,
  stop           BOOLEAN NOT NULL DEFAULT FALSE,
  enabled        BOOLEAN NOT NULL DEFAULT TRUE,
  description    TEXT
);

INSERT INTO rules (id, source_topic, filter, transform, target_topic, target_key) VALUES
  ('clean', 'events-*', 'this.type != "heartbeat"', '{id: this.event_id, uid: this.user.id}', 'clean.{{ this.type }}', 'this.user.id'),
  ('big',   'events-*', 'this.amount > 900',        NULL,                                     'alerts',                'this.user.id');
