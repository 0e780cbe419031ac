INSERT INTO onceward_migrations VALUES (2, 1);
