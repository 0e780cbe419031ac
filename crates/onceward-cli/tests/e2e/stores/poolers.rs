//! PgBouncer, with its default settings.

use super::healing::{CONFIG, alter_database, burst, execute, write_each};
use crate::support::{World, on_stores, service};

on_stores!([postgres]: pgbouncer_in_session_mode_works, pgbouncer_in_transaction_mode_works_or_names_the_version, a_read_only_spell_heals_behind_pgbouncer);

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

async fn a_read_only_spell_heals_behind_pgbouncer(mut world: World) {
    go_through(&mut world, "SESSION");
    let node = world.serve().await;
    alter_database(&world, "SET default_transaction_read_only = on").await;
    let sessions = format!("pg_stat_activity WHERE datname = '{}'", world.unique);
    execute(&service("ONCEWARD_TEST_POSTGRES"), &format!("SELECT pg_terminate_backend(pid) FROM {sessions}"))
        .await;
    let answers =
        futures_util::future::join_all((0..10).map(|n| write_each(&node, format!("during-{n}")))).await;
    assert_eq!(answers, [[503; 4]; 10]);

    alter_database(&world, "RESET default_transaction_read_only").await;
    tokio::time::sleep(std::time::Duration::from_secs(3)).await;
    burst(&node, "after").await;
}
