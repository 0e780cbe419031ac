//! Server settings under which Redis could forget a key.
//!
//! They are read from `INFO` where it has them, because hosted services often forbid `CONFIG`.

use std::collections::BTreeSet;

use redis::{Cmd, FromRedisValue};

use super::connection::{ManagedConnection, Master};
use crate::error::{Error, Result};

const HOW_TO_ACCEPT: &str = "Change the settings, or accept the risk with `accept_lost_keys = true` in [gateway] \
    (in Rust, `KeyStore::redis_accepting_lost_keys`)";

#[derive(Debug, Default)]
pub(super) struct Hazards {
    /// Settings that the server shows, that can lose keys, and that have a safe value.
    unsafe_settings: BTreeSet<String>,
    /// Settings that the server hides, and risks that no setting removes.
    warnings: BTreeSet<String>,
}

impl Hazards {
    pub async fn of_every_master(connection: &ManagedConnection) -> Result<Self> {
        let mut hazards = Self::default();
        for master in connection.masters().await? {
            let info: String = if_allowed(connection, &redis::cmd("INFO"), master).await?;
            let fsync = redis::cmd("CONFIG").arg("GET").arg("appendfsync").clone();
            let fsync: Vec<String> = if_allowed(connection, &fsync, master).await?;
            hazards.judge(&info, fsync.last().map(String::as_str));
        }
        Ok(hazards)
    }

    pub fn require_safe_settings(self) -> Result<()> {
        if self.unsafe_settings.is_empty() {
            return Ok(());
        }
        let causes = Vec::from_iter(self.unsafe_settings).join(". ");
        Err(Error::invalid(format_args!(
            "if Redis lost a key, its request would run again. {causes}. {HOW_TO_ACCEPT}"
        )))
    }

    pub fn all(self) -> Vec<String> {
        self.unsafe_settings.into_iter().chain(self.warnings).collect()
    }

    fn judge(&mut self, info: &str, appendfsync: Option<&str>) {
        let field = |name| field(info, name);
        let hidden =
            |setting, safe| format!("Redis does not show its {setting}; make sure that it is {safe}");
        match field("maxmemory_policy") {
            Some("noeviction") => {}
            Some(policy) => self.unsafe_settings.extend([format!(
                "Redis evicts keys when it is full (maxmemory-policy {policy}); set maxmemory-policy noeviction"
            )]),
            None => self.warnings.extend([hidden("maxmemory-policy", "noeviction")]),
        }
        match (field("aof_enabled"), appendfsync) {
            (Some("0"), _) => self.unsafe_settings.extend([
                "Redis has no append-only file, so a restart forgets recent keys; set appendonly yes and appendfsync always"
                    .to_owned(),
            ]),
            (_, Some(fsync)) if fsync != "always" => self.unsafe_settings.extend([format!(
                "Redis runs with appendfsync {fsync}, so a power cut forgets the newest keys; set appendfsync always"
            )]),
            (None, _) => self.warnings.extend([hidden("appendonly", "yes, with appendfsync always")]),
            (_, None) => self.warnings.extend([hidden("appendfsync", "always")]),
            _ => {}
        }
        if field("connected_slaves").is_some_and(|replicas| replicas != "0") {
            self.warnings.insert(
                "Redis replicates asynchronously, so a failover can forget the newest keys".to_owned(),
            );
        }
    }
}

/// A field of the reply to `INFO`.
pub(super) fn field<'a>(info: &'a str, name: &str) -> Option<&'a str> {
    info.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')).map(str::trim)
}

/// A server that forbids the command shows nothing. No answer at all is an error, so that an unsafe server cannot pass
/// the check by being slow.
pub(super) async fn if_allowed<T: FromRedisValue + Default>(
    connection: &ManagedConnection,
    command: &Cmd,
    master: Master,
) -> Result<T> {
    let reply = connection.command(command, Some(master)).await;
    reply.or_else(|error| if error.may_still_run() { Err(error) } else { Ok(T::default()) })
}

#[cfg(test)]
mod tests {
    use super::Hazards;

    #[test]
    fn names_each_setting_that_can_forget_and_refuses_those_with_a_safe_value() {
        let judged = |info: &str, fsync| {
            let mut hazards = Hazards::default();
            hazards.judge(info, fsync);
            (!hazards.unsafe_settings.is_empty(), hazards.all())
        };
        let safe = "maxmemory_policy:noeviction\r\naof_enabled:1\r\nconnected_slaves:0\r\n";
        assert_eq!(judged(safe, Some("always")), (false, vec![]));
        for (info, fsync, named, is_refused) in [
            (safe.replace("noeviction", "volatile-lru"), Some("always"), "volatile-lru", true),
            (safe.replace("aof_enabled:1", "aof_enabled:0"), None, "appendonly", true),
            (safe.to_owned(), Some("everysec"), "everysec", true),
            (safe.replace("slaves:0", "slaves:1"), Some("always"), "failover", false),
            (safe.to_owned(), None, "does not show its appendfsync", false),
        ] {
            let (refused, all) = judged(&info, fsync);
            assert!(refused == is_refused && all.len() == 1 && all[0].contains(named), "{all:?}");
        }
    }
}
