"""Makes the calls that Onceward gives out, and says how each ended. Onceward decides the rest."""
