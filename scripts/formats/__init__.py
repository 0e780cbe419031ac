"""Makes the stored-format fixtures, through the public interfaces of a binary."""
