//! Dependencies point one way: binary → concerns → store → model. See ARCHITECTURE.md.

use std::path::{Path, PathBuf};

/// Each folder, the modules of its crate that it may use, and the words that it must not contain.
const RULES: [(&str, &[&str], &[&str]); 11] = [
    ("onceward/src/model", &[], &["tokio", "sqlx", "redis::", "hyper", "std::fs", "std::net", "async "]),
    ("onceward/src/store", &["model"], &["http::", "hyper", "tower"]),
    ("onceward/src/transport", &["model"], &["sqlx"]),
    ("onceward/src/requests", &["model", "store", "transport"], &["sqlx"]),
    ("onceward/src/inbox", &["model", "store"], &["http::"]),
    ("onceward/src/ledger", &["model", "store"], &["sqlx", "http::"]),
    ("onceward/src/outbox", &["model", "store", "transport"], &["sqlx"]),
    ("onceward/src/admin", &["model", "store"], &["sqlx"]),
    ("onceward/src/client", &["model", "transport"], &["sqlx"]),
    ("onceward/src/testing", &["model", "store", "outbox"], &["sqlx"]),
    ("onceward-cli/src/sandbox", &[], &["onceward::"]),
];

/// What everything may use.
const SHARED: [&str; 4] = ["boundary", "error", "Error", "Result"];

fn sources(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = entries.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect()
}

#[test]
fn each_module_keeps_to_its_layer() {
    let mut breaches = Vec::new();
    for (folder, may_use, banned) in RULES {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(folder);
        let own = folder.rsplit('/').next().unwrap();
        for path in sources(&root) {
            let text = std::fs::read_to_string(&path).unwrap();
            // This many `super`s lead out of the folder.
            let depth = path.strip_prefix(&root).unwrap().components().count()
                - usize::from(path.ends_with("mod.rs"));
            let escape = "super::".repeat(depth + 1);
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
            for line in code.filter(|line| !line.trim_start().starts_with("//")) {
                let mut used = line
                    .split("crate::")
                    .skip(1)
                    .map(|rest| rest.split(|c: char| !c.is_alphanumeric()).next().unwrap());
                let allowed = |name: &str| name == own || may_use.contains(&name) || SHARED.contains(&name);
                if !used.all(allowed)
                    || line.contains(&escape)
                    || banned.iter().any(|word| line.contains(word))
                {
                    breaches.push(format!("{}: {line}", path.display()));
                }
            }
        }
    }
    assert!(breaches.is_empty(), "{}", breaches.join("\n"));
}
