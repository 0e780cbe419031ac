//! PgBouncer, with its default settings.

use super::healing::{CONFIG, burst};
use crate::support::{World, on_stores, service};

on_stores!([postgres]: pgbouncer_in_session_mode_works, pgbouncer_in_transaction_mode_works_or_names_the_version);

fn go_through(world: &mut World, mode: &str) {
    let pooler = service(&format!("ONCEWARD_TEST_PGBOUNCER_{mode}"));
    world.database = format!("postgres://postgres@{pooler}/{}", world.unique);
    world.configure(CONFIG);
}

async fn works(world: &World) {
    let node = world.serve().await;
    burst(&node, "a").await;
    assert_eq!(world.sandbox.wait_for("journal", 60).await.len(), 60);
    world.json(&["status"]).await;
}

async fn pgbouncer_in_session_mode_works(mut world: World) {
    go_through(&mut world, "SESSION");
    works(&world).await;
}

async fn pgbouncer_in_transaction_mode_works_or_names_the_version(mut world: World) {
    go_through(&mut world, "TRANSACTION");
    // From 1.24, prepared statements are on by default.
    let minor: u32 = service("ONCEWARD_TEST_PGBOUNCER_VERSION").split('.').nth(1).unwrap().parse().unwrap();
    if minor >= 24 {
        return works(&world).await;
    }
    // The first try leaves its statements behind in the pooler's connections.
    for command in ["migrate", "serve", "status"] {
        let refused = world.run(&[command]).await;
        assert!(refused.code != 0 && refused.stderr.contains("PgBouncer 1.21"), "{refused:?}");
    }
}
