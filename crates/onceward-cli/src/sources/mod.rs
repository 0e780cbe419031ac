//! Where events come from.

pub mod http;
