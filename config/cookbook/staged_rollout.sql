-- The steps of a rollout, on the table of ../rules.sql. Run one at a time.

-- The rule as it is.
INSERT INTO rules (id, source_topic, priority, transform, target_topic, target_key) VALUES
  ('v1', 'visits', 2, '{user: this.user_id, city: this.city}', 'visits.clean', 'this.user_id');

-- The new one runs first, for a tenth of the users, and `stop` keeps those from v1.
INSERT INTO rules (id, source_topic, priority, stop, filter, transform, target_topic, target_key) VALUES
  ('v2', 'visits', 1, TRUE, 'crc32(this.user_id) % 100 < 10',
   '{user: this.user_id, city: lower(trim(this.city))}', 'visits.clean', 'this.user_id');

-- Widen it. Whoever had v2 keeps it.
UPDATE rules SET filter = 'crc32(this.user_id) % 100 < 50' WHERE id = 'v2';

-- Roll back.
UPDATE rules SET enabled = FALSE WHERE id = 'v2';
