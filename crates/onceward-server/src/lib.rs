//! The parts of an Onceward node, built from its config. The binary runs them; this crate has no stable interface.
//!
//! A module imports only those on lower lines:
//!
//! ```text
//! names
//! admin     intake
//! gateway   consumers   providers
//! traces
//! listener  sheets
//! config
//! styles    redaction
//! template
//! ```

pub mod admin;
pub mod config;
pub mod consumers;
mod from_text;
pub mod gateway;
pub mod intake;
pub mod listener;
pub mod names;
pub mod optional;
pub mod providers;
mod redaction;
#[cfg(test)]
mod seeded;
pub mod sheets;
mod standard_webhooks;
mod styles;
pub mod template;
pub mod timestamp;
pub mod traces;
pub mod usage;
