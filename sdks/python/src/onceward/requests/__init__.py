"""Idempotent HTTP requests, for any web framework.

The database decides what a retry gets and what an answer means. This package reads keys, makes
fingerprints, and keeps a running request's lease.
"""
