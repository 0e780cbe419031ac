//! Who can read the SQLite files.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use crate::support::{World, on_stores};

on_stores!([sqlite]: new_files_are_private, open_files_are_closed_and_a_groups_are_left);

fn files(world: &World, name: &str) -> [PathBuf; 3] {
    ["", "-wal", "-shm"].map(|suffix| world.folder.path().join(format!("{name}{suffix}")))
}

fn modes(world: &World, name: &str) -> [u32; 3] {
    files(world, name).map(|file| file.metadata().unwrap().permissions().mode() & 0o777)
}

async fn new_files_are_private(world: World) {
    std::os::unix::fs::symlink("target.db", world.folder.path().join("link.db")).unwrap();
    for (url, name) in [
        ("sqlite://onceward.db", "onceward.db"),
        ("sqlite://my%20shop.db?mode=rwc", "my shop.db"),
        ("sqlite:file:uri.db", "uri.db"),
        ("sqlite://link.db", "target.db"),
    ] {
        world.write("onceward.toml", format!("database = {url:?}"));
        let _node = world.serve().await;
        assert_eq!(modes(&world, name), [0o600; 3], "{url}");
    }
}

async fn open_files_are_closed_and_a_groups_are_left(world: World) {
    world.configure("");
    let _running = world.serve().await;
    for (before, after) in [(0o644, 0o600), (0o660, 0o660)] {
        for file in files(&world, "onceward.db") {
            std::fs::set_permissions(file, Permissions::from_mode(before)).unwrap();
        }
        let _node = world.serve().await;
        assert_eq!(modes(&world, "onceward.db"), [after; 3]);
    }
}
