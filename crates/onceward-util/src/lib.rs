//! Plumbing that Onceward's library and server share. It has no stable interface: depend on `onceward` instead.

pub mod budget;
pub mod encoding;
pub mod headers;
pub mod json;
