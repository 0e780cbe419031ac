//! What operators use: the actions, the HTTP API over them, and the console's files.
//!
//! The command line calls the same actions.

pub mod actions;
pub mod api;
mod choices;
mod console;
