"""The servers that the Rust tests use. Run it with scripts/test or scripts/servers."""
