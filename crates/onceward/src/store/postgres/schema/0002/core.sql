INSERT INTO onceward.migrations VALUES (2, 1);
