//! The binary as its users run it: real processes, sockets and stores. What happened is counted at
//! the receiving end, never in Onceward's own tables.
//!
//! Tests that need a server are ignored unless `scripts/test` runs them.

mod cli;
mod docs;
mod effects;
mod events;
mod files;
mod formats;
mod intake;
mod jobs;
mod limits;
mod names;
mod operations;
mod requests;
mod stores;
mod support;
mod workers;
