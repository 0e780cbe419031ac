//! Dependencies point one way: between crates, between folders and between files. See ARCHITECTURE.md.

mod imports;

use std::collections::BTreeSet;

use self::imports::{Crate, Name};

/// Each crate, and those of ours that it may depend on.
const CRATES: [(&str, &[&str]); 6] = [
    ("onceward-util", &[]),
    ("onceward-sandbox", &[]),
    ("onceward", &["onceward-util"]),
    ("onceward-server", &["onceward", "onceward-util"]),
    ("onceward-brokers", &["onceward", "onceward-server"]),
    (
        "onceward-cli",
        &["onceward", "onceward-brokers", "onceward-sandbox", "onceward-server", "onceward-util"],
    ),
];

/// From the bottom up. A module may use those on earlier lines only.
const LIBRARY: &[&[&str]] = &[
    &["boundary", "error"],
    &["model"],
    &["store", "transport"],
    &["admin", "client", "inbox", "jobs", "ledger", "outbox", "requests"],
    &["testing"],
];
const SERVER: &[&[&str]] = &[
    &["from_text", "optional", "timestamp", "usage"],
    &["template"],
    &["redaction", "standard_webhooks", "styles"],
    &["config"],
    &["listener", "sheets"],
    &["traces"],
    &["consumers", "gateway", "providers"],
    &["admin", "intake"],
    &["names"],
];

/// The start of a module's path, and words that its code must not have.
const BANNED: [(&str, &[&str]); 5] = [
    ("model", &["tokio", "sqlx", "redis::", "hyper", "std::fs", "std::net", "async "]),
    ("store", &["http::", "hyper", "tower"]),
    ("store/sql/", &["SELECT ", "INSERT ", "UPDATE ", "DELETE ", "sqlx", "mysql", "postgres", "sqlite"]),
    ("store/queries", &["SELECT ", "sqlx", "mysql", "postgres", "sqlite"]),
    ("inbox", &["http::"]),
];
/// Outside `store/`, no code knows which database it has, or that one needs threads.
const ONLY_IN_THE_STORE: [&str; 9] =
    ["mysql", "MySql", "postgres", "Postgres", "sqlite", "Sqlite", ".sql()", "may_block", "sqlx::query"];

#[test]
fn crates_depend_only_on_those_below_them() {
    for (name, allowed) in CRATES {
        let manifest =
            std::fs::read_to_string(format!("{}/../{name}/Cargo.toml", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let dependencies = manifest.split("\n[dependencies]\n").nth(1).unwrap().split("\n[").next().unwrap();
        let ours = dependencies.lines().filter(|line| line.starts_with("onceward"));
        assert_eq!(Vec::from_iter(ours.filter_map(|line| line.split(['.', ' ']).next())), allowed, "{name}");
    }
}

#[test]
fn folders_use_only_those_below_them() {
    for (name, layers) in [("onceward", LIBRARY), ("onceward-server", SERVER)] {
        let layer = |folder: &String| {
            let found = layers.iter().position(|layer| layer.contains(&folder.as_str()));
            found.unwrap_or_else(|| panic!("give {name}/{folder} a layer"))
        };
        let code = Crate::read(name);
        for user in code.0.keys().filter(|user| !user.is_empty()) {
            for used in code.used_by(user) {
                assert!(
                    used[0] == user[0] || layer(&used[0]) < layer(&user[0]),
                    "{name}: {user:?} uses {used:?}"
                );
            }
        }
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    for (name, _) in CRATES {
        let code = Crate::read(name);
        let mut rest = Vec::from_iter(code.0.keys().map(|user| (user.clone(), code.used_by(user))));
        assert!(rest.iter().any(|(_, used)| !used.is_empty()), "no import of {name} was found");
        // A file is in no circle if it uses none of the rest, or none of the rest uses it.
        loop {
            let users = BTreeSet::<Name>::from_iter(rest.iter().map(|(user, _)| user.clone()));
            let all_used = BTreeSet::<Name>::from_iter(rest.iter().flat_map(|(_, used)| used.clone()));
            rest.retain(|(user, used)| all_used.contains(user) && !used.is_disjoint(&users));
            if rest.len() == users.len() {
                break;
            }
        }
        assert!(rest.is_empty(), "{name}: {:?}", Vec::from_iter(rest.iter().map(|(user, _)| user.join("/"))));
    }
}

#[test]
fn each_folder_keeps_to_its_own_concerns() {
    for (name, module) in Crate::read("onceward").0.iter().filter(|(name, _)| !name.is_empty()) {
        let path = name.join("/");
        let banned = BANNED.iter().filter(|(start, _)| path.starts_with(start)).flat_map(|(_, words)| *words);
        for word in banned.chain(ONLY_IN_THE_STORE.iter().filter(|_| name[0] != "store")) {
            assert!(!module.code.contains(word), "{path} has {word:?}");
        }
    }
}

#[test]
fn no_crate_has_a_hidden_door_into_another() {
    for (name, _) in CRATES {
        for (path, module) in Crate::read(name).0 {
            assert!(
                !module.code.contains("#[doc(hidden)]") && !module.code.contains("#[path"),
                "{name}: {path:?}"
            );
        }
    }
}
