"""Measures Onceward beside its baselines and peers. Run it with scripts/bench."""
