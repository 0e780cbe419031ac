//! The SQL functions and views, as another language's role sees them.

use sqlx::{Connection, PgConnection};

use super::{connect, execute, select};
use crate::support::{World, on_stores};

on_stores!([postgres]: a_role_with_no_rights_on_the_tables_uses_the_printed_schema);

/// Makes a role with this level of access, and returns its URL.
pub async fn role(world: &World, level: &str) -> String {
    let name = format!("{}_{level}", world.unique);
    let sql = format!("CREATE ROLE {name} LOGIN; SELECT onceward.grant_access('{name}', '{level}')");
    execute(&mut connect(world).await, &sql).await;
    world.database.replace("//postgres@", &format!("//{name}@"))
}

async fn a_role_with_no_rights_on_the_tables_uses_the_printed_schema(world: World) {
    world.configure("migrate = false");
    assert_eq!(world.run(&["ledger", "verify"]).await.code, 1);
    execute(&mut connect(&world).await, &world.run(&["migrate", "--print"]).await.stdout).await;
    let mut app = PgConnection::connect(&role(&world, "write").await).await.unwrap();

    for (call, result) in [
        ("onceward.receive('c', 'e1')", "true"),
        ("onceward.receive(consumer => 'c', event_id => 'e1')", "false"),
        ("onceward.post('point', 'e1', 'ana', 120)", "posted"),
        ("onceward.post('point', 'e2', 'ana', 5.0, unit => 'days')", "posted"),
        ("onceward.post('point', 'e3', 'ana', -500)", "refused"),
        ("onceward.reverse('point', 'e1')", "posted"),
        ("onceward.recompute('ana', 'leave:2026', 1, 15, unit => 'days')", "posted"),
        ("onceward.balance('ana', unit => 'days')", "20"),
        ("onceward.enqueue('mail', 'e1', '{\"n\":1}', recipient => 'ana')", "created"),
        (
            "SELECT (key, state, payload->>'n', now() - created_at < '1h') FROM onceward.effects",
            "(mail:e1:ana,pending,1,t)",
        ),
        ("SELECT (count(*), sum(amount)) FROM onceward.ledger_entries WHERE unit = 'points'", "(2,0)"),
        ("SELECT count(*) FROM onceward.audit_log", "0"),
    ] {
        assert_eq!(select(&mut app, call).await.unwrap(), result, "{call}");
    }
    for (call, cause) in [
        ("onceward.receive('c', NULL)", "the event id is empty"),
        ("onceward.receive('c', 'e', keep_for => '0s')", "longer than zero"),
        ("onceward.post('point', 'e4', 'ana', 1.5)", "1.5, which is not a whole number"),
        ("onceward.post('point', 'e4', 'ana', 'NaN')", "64 bits"),
        ("onceward.post('point', 'e4', 'ana', NULL)", "the amount is NULL"),
        ("onceward.recompute('', 's', 1, 1)", "the account is empty"),
        ("SELECT count(*) FROM onceward.entries", "permission denied"),
        ("onceward.set_balance('ana', 'days', 99)", "permission denied"),
        ("onceward.grant_access(current_user, 'service')", "permission denied"),
    ] {
        assert!(select(&mut app, call).await.unwrap_err().to_string().contains(cause), "{call}");
    }

    let mut reader = PgConnection::connect(&role(&world, "read").await).await.unwrap();
    assert_eq!(select(&mut reader, "onceward.balance('ana', 'days')").await.unwrap(), "20");
    let minting = select(&mut reader, "onceward.post('point', 'e5', 'ana', 1)").await;
    assert!(minting.unwrap_err().to_string().contains("permission denied"));

    let service = role(&world, "service").await;
    execute(&mut connect(&world).await, "CREATE TABLE onceward.added_later (id serial)").await;
    execute(
        &mut PgConnection::connect(&service).await.unwrap(),
        "INSERT INTO onceward.added_later DEFAULT VALUES",
    )
    .await;
    assert_eq!(
        world.order(&["ledger", "reverse", "point", "e2", "--database", &service]).await.json()["result"],
        "posted"
    );
}
