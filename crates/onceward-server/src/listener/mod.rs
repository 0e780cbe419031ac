//! Serving HTTP/1.1 on one port, with limits and a drain.

pub mod body;
mod client;
mod connection;
mod limits;
mod port;
pub mod problem;
mod stall;
mod switch;

pub use self::client::{App, Client};
pub use self::limits::Limits;
pub use self::port::Port;
pub use self::switch::{Draining, Switch};
