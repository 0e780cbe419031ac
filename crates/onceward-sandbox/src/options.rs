//! The command line of `onceward sandbox`.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

/// Where the sandbox listens, and how long its providers remember keys.
#[derive(Clone, Debug, clap::Args)]
pub struct Options {
    /// The provider's address; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:9000")]
    pub listen: SocketAddr,

    /// The shop's address
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:3000")]
    pub shop: SocketAddr,

    /// The mail server's address
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:2525")]
    pub smtp: SocketAddr,

    /// Forget keys after this long, such as "5s", whatever the style's own retention
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    pub key_ttl: Option<Duration>,
}

impl Options {
    /// Free loopback ports, so that any number of sandboxes can run at once.
    pub fn ephemeral() -> Self {
        let any_port = SocketAddr::from((Ipv4Addr::LOCALHOST, 0));
        Self { listen: any_port, shop: any_port, smtp: any_port, key_ttl: None }
    }
}
