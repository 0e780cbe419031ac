//! Commands that are run in the wrong folder, or on the wrong database.

use std::path::{Path, PathBuf};

use tokio::process::Command;

use crate::support::{Answer, Finished, Node, World, on_stores, post};

on_stores!([sqlite]:
    no_command_for_operators_starts_a_database,
    a_config_from_another_folder_never_starts_a_second_database,
    a_database_in_the_working_directory_is_still_found,
);
on_stores!([sqlite, postgres, mysql]: a_database_that_was_never_used_is_not_all_clear);

const COMMANDS: [&str; 12] = [
    "status",
    "audit",
    "requests list",
    "events list",
    "effects list",
    "effects cancel sms:1 --operator mina --reason test",
    "providers list",
    "providers pause texts --operator mina --reason test",
    "ledger balance mina",
    "ledger verify",
    "ledger post gift 1 mina 5 --operator mina --reason test",
    "ledger recompute --file ../totals.csv --run 1 --operator mina --reason test",
];

fn folder(world: &World, name: &str) -> PathBuf {
    let folder = world.folder.path().join(name);
    std::fs::create_dir(&folder).unwrap();
    folder
}

fn command_in(world: &World, folder: &Path, line: &str) -> Command {
    let mut command = world.command(&Vec::from_iter(line.split_whitespace()));
    command.current_dir(folder);
    command
}

async fn assert_refused(world: &World, folder: &Path, line: &str, cause: &str) {
    let files = || folder.read_dir().unwrap().count();
    let (before, ran) = (files(), Finished::of(&mut command_in(world, folder, line)).await);
    assert!(ran.code == 2 && ran.stderr.contains(cause) && files() == before, "{line}: {ran:?}");
}

/// A gateway on the default database, in `etc/onceward.toml`.
fn configure(world: &World) -> PathBuf {
    let (etc, shop) = (folder(world, "etc"), world.sandbox.url("shop"));
    world.write("etc/onceward.toml", format!("[gateway]\nlisten = '127.0.0.1:0'\nupstream = '{shop}'"));
    etc
}

const SERVE: &str = "serve --config ../etc/onceward.toml";

async fn purchase(serve: &mut Command) -> String {
    let node = Node::start(serve).await;
    let answer = Answer::to(post(node.url("gateway", "/orders")).header("idempotency-key", "k")).await;
    node.kill().await;
    answer.summary()
}

async fn no_command_for_operators_starts_a_database(world: World) {
    world.write("totals.csv", "account,subject,total\nmina,leave,15\n");
    let (etc, elsewhere) = (configure(&world), folder(&world, "elsewhere"));
    let mistyped = format!("--database sqlite://{}/my%20shpo.db", elsewhere.display());
    for command in COMMANDS {
        for (folder, flags) in [
            (&elsewhere, ""),
            (&etc, ""),
            (&elsewhere, "--config ../etc/onceward.toml"),
            (&elsewhere, &mistyped),
        ] {
            assert_refused(&world, folder, &format!("{command} {flags}"), "there is no database at").await;
        }
    }
    let created = Finished::of(&mut command_in(&world, &etc, "migrate")).await;
    assert!(created.stderr.contains("created a new, empty database at"), "{created:?}");
    let status = Finished::of(&mut command_in(&world, &etc, "status")).await;
    assert!(status.code == 0 && status.stderr.is_empty(), "{status:?}");
}

async fn a_config_from_another_folder_never_starts_a_second_database(world: World) {
    let (etc, elsewhere) = (configure(&world), folder(&world, "elsewhere"));
    assert_refused(&world, &elsewhere, SERVE, "nor at").await;
    assert_eq!(purchase(&mut command_in(&world, &etc, SERVE)).await, "201");
    for command in ["serve", "migrate", "status"] {
        let line = SERVE.replace("serve", command);
        assert_refused(&world, &elsewhere, &line, "but there is one at").await;
    }
    let linked = folder(&world, "linked");
    std::os::unix::fs::symlink(etc.join("onceward.toml"), linked.join("onceward.toml")).unwrap();
    assert_refused(&world, &linked, "serve", "but there is one at").await;

    assert_eq!(Finished::of(&mut command_in(&world, &elsewhere, "migrate")).await.code, 0);
    assert_refused(&world, &elsewhere, SERVE, "and another at").await;
    assert_eq!(purchase(&mut command_in(&world, &etc, "serve")).await, "201 replayed");
    assert_eq!(world.sandbox.done().await, 1);
}

/// As under systemd or in the image, where the config is in /etc and the database in /var/lib.
async fn a_database_in_the_working_directory_is_still_found(world: World) {
    let (etc, state) = (configure(&world), folder(&world, "state"));
    assert_eq!(purchase(command_in(&world, &state, SERVE).env("STATE_DIRECTORY", &state)).await, "201");
    assert_eq!(purchase(&mut command_in(&world, &state, SERVE)).await, "201 replayed");
    assert!(!etc.join("onceward.db").exists());
}

async fn a_database_that_was_never_used_is_not_all_clear(world: World) {
    world.write("onceward.db", "");
    for command in ["status", "ledger post gift 1 mina 5 --operator mina --reason test"] {
        let line = format!("{command} --database {}", world.database);
        let ran = Finished::of(&mut command_in(&world, world.folder.path(), &line)).await;
        assert!(ran.code == 1 && ran.stderr.contains("never used it"), "{ran:?}");
    }
}
