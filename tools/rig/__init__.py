"""Starts and stops servers on loopback, for the tests, the benchmarks and the drill.

A module in `servers` describes how to start one kind of server, as a `ProcessSpec`. The caller adds
its own settings, and runs it with `process.started` or, under asyncio, a `supervisor.Supervisor`.
Only the standard library is used.
"""
