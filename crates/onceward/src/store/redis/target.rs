//! What a Redis URL points at.

use std::time::Duration;

use percent_encoding::percent_decode_str;
use redis::cluster::ClusterClient;
use redis::sentinel::{Sentinel, SentinelNodeConnectionInfo};
use redis::{Client, ConnectionInfo, IntoConnectionInfo, TlsMode};
use tokio::sync::Mutex;

use crate::error::{Error, Result};

pub(super) enum Target {
    Single(Box<Client>),
    Cluster(Box<ClusterClient>),
    Sentinel(Box<Sentinels>),
}

pub(super) struct Sentinels {
    sentinel: Mutex<Sentinel>,
    name: String,
    master: SentinelNodeConnectionInfo,
}

impl Sentinels {
    pub async fn master(&self) -> redis::RedisResult<Client> {
        self.sentinel.lock().await.async_master_for(&self.name, Some(&self.master)).await
    }
}

impl Target {
    pub fn parse(url: &str) -> Result<Self> {
        let unknown =
            || Error::invalid("the URL must start with redis://, redis+cluster:// or redis+sentinel://");
        let (scheme, rest) = url.split_once("://").ok_or_else(unknown)?;
        let (scheme, mode) = scheme.split_once('+').unwrap_or((scheme, ""));
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (login, rest) = rest.split_at(rest.rfind('@').map_or(0, |at| at + 1));
        let (hosts, path) = rest.split_once('/').unwrap_or((rest, ""));
        let nodes = |login: &str, db: &str| -> Result<Vec<ConnectionInfo>> {
            let node = |host| format!("{scheme}://{login}{host}/{db}").into_connection_info();
            hosts.split(',').map(node).collect::<Result<_, _>>().map_err(Error::invalid)
        };
        match (scheme, mode) {
            ("redis" | "rediss", "") => {
                Ok(Self::Single(Box::new(Client::open(url).map_err(Error::invalid)?)))
            }
            ("redis" | "rediss", "cluster") => {
                let builder = ClusterClient::builder(nodes(login, path)?).retries(3);
                let builder = builder.connection_timeout(ANSWER_LIMIT).response_timeout(ANSWER_LIMIT);
                Ok(Self::Cluster(Box::new(builder.build().map_err(Error::invalid)?)))
            }
            ("redis" | "rediss", "sentinel") => {
                let (name, db) = path.split_once('/').unwrap_or((path, ""));
                if name.is_empty() {
                    return Err(Error::invalid(
                        "name the master, as in redis+sentinel://host:26379/mymaster",
                    ));
                }
                let settings = nodes(login, db)?[0].redis_settings().clone();
                let mut master = SentinelNodeConnectionInfo::default().set_redis_connection_info(settings);
                if scheme == "rediss" {
                    master = master.set_tls_mode(TlsMode::Secure);
                }
                let own_login = match query.strip_prefix("sentinel_password=") {
                    Some(password) => format!(":{password}@"),
                    None if query.is_empty() => String::new(),
                    None => {
                        return Err(Error::invalid(
                            "the only parameter that the URL may have is sentinel_password",
                        ));
                    }
                };
                let sentinel = Mutex::new(Sentinel::build(nodes(&own_login, "")?).map_err(Error::invalid)?);
                let name = percent_decode_str(name).decode_utf8_lossy().into_owned();
                Ok(Self::Sentinel(Box::new(Sentinels { sentinel, name, master })))
            }
            _ => Err(unknown()),
        }
    }
}

/// The longest wait for a command, reconnecting included.
pub(super) const ANSWER_LIMIT: Duration = Duration::from_secs(5);
