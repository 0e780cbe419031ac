"""How to start each kind of server. Each listens only on loopback, and callers add settings."""
