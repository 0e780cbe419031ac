//! Server settings under which Redis could forget a key.
//!
//! They are read from `INFO` where it has them, because hosted services often forbid `CONFIG`.

use std::collections::BTreeSet;

use super::link::Link;
use crate::error::Result;

pub(super) async fn of_every_master(link: &Link) -> Result<Vec<String>> {
    let mut hazards = BTreeSet::new();
    for master in link.masters().await? {
        let info: String = link.command(&redis::cmd("INFO"), Some(master)).await?;
        let fsync = link.command(redis::cmd("CONFIG").arg("GET").arg("appendfsync"), Some(master)).await;
        hazards.extend(judge(&info, fsync.ok().and_then(|mut pair: Vec<String>| pair.pop()).as_deref()));
    }
    Ok(hazards.into_iter().collect())
}

fn judge(info: &str, appendfsync: Option<&str>) -> Vec<String> {
    let field =
        |name: &str| info.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')).map(str::trim);
    let mut hazards = Vec::new();
    if let Some(policy) = field("maxmemory_policy").filter(|policy| *policy != "noeviction") {
        hazards.push(format!(
            "Redis evicts keys when it is full (maxmemory-policy {policy}), and an evicted key runs again; use noeviction"
        ));
    }
    match (field("aof_enabled"), appendfsync) {
        (Some("0"), _) => hazards.push(
            "Redis has no append-only file, so a restart forgets recent keys; set appendonly yes".to_owned(),
        ),
        (_, Some(fsync)) if fsync != "always" => hazards.push(format!(
            "Redis runs with appendfsync {fsync}, so a power cut can forget the newest keys; always does not"
        )),
        _ => {}
    }
    if field("connected_slaves").is_some_and(|replicas| replicas != "0") {
        hazards.push("Redis replicates asynchronously, so a failover can forget the newest keys".to_owned());
    }
    hazards
}

#[cfg(test)]
mod tests {
    use super::judge;

    #[test]
    fn names_each_setting_that_can_forget() {
        let safe = "maxmemory_policy:noeviction\r\naof_enabled:1\r\nconnected_slaves:0\r\n";
        assert_eq!(judge(safe, Some("always")), [""; 0]);
        for (info, fsync, named) in [
            (safe.replace("noeviction", "volatile-lru"), "always", "volatile-lru"),
            (safe.replace("aof_enabled:1", "aof_enabled:0"), "always", "appendonly"),
            (safe.replace("slaves:0", "slaves:1"), "always", "failover"),
            (safe.to_owned(), "everysec", "everysec"),
        ] {
            let hazards = judge(&info, Some(fsync));
            assert!(hazards.len() == 1 && hazards[0].contains(named), "{hazards:?}");
        }
    }
}
