-- Digests of what the event did, and of the rules that it was read by.
ALTER TABLE onceward_event_marks ADD COLUMN rules INTEGER;
ALTER TABLE onceward_event_marks ADD COLUMN writes INTEGER;

