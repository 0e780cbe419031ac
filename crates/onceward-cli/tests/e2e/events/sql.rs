//! The SQL functions and views, as another language's role sees them.

use sqlx::{Connection, PgConnection};
use tokio::process::Command;

use super::{connect, execute, select};
use crate::support::{Finished, World, on_stores, service};

on_stores!([postgres]: a_role_with_no_rights_on_the_tables_uses_the_printed_schema, a_mark_cannot_commit_alone, no_driver_commits_a_mark_alone);
on_stores!(released [postgres]: a_role_of_a_released_schema_can_still_enqueue);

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
        (
            "SELECT count(*) FROM pg_proc WHERE prosecdef AND has_function_privilege('public', oid, 'EXECUTE')",
            "0",
        ),
        ("CASE WHEN onceward.receive('c', 'e1') THEN onceward.post('point', 'e1', 'ana', 120) END", "posted"),
        ("onceward.receive(consumer => 'c', event_id => 'e1')", "false"),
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
        ("onceward.lock_account('ana', 'days')", "permission denied"),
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

async fn a_mark_cannot_commit_alone(world: World) {
    world.configure("");
    world.json(&["migrate"]).await;
    let mut owner = connect(&world).await;
    execute(&mut owner, "CREATE TABLE own (id text); GRANT ALL ON own TO PUBLIC").await;
    let mut app = PgConnection::connect(&role(&world, "write").await).await.unwrap();
    for alone in [
        "onceward.receive('c', 'lost')",
        "onceward.receive('c', 'lost; commit it')",
        "onceward.receive('c', 'lost', keep_for => '1h')",
        "SELECT bool_and(onceward.receive('c', 'lost' || n)) FROM generate_series(1, 3) AS n",
        "SELECT onceward.receive('c', 'lost') WHERE NOT EXISTS (SELECT FROM own)",
    ] {
        let refused = select(&mut app, alone).await.unwrap_err().to_string();
        assert!(refused.contains("Turn autocommit off"), "{alone}: {refused}");
    }
    assert_eq!(select(&mut owner, "SELECT count(*) FROM onceward.event_marks").await.unwrap(), "0");

    for statements in [
        &["BEGIN", "SELECT onceward.receive('c', 'ignored')", "COMMIT"][..],
        &["BEGIN", "SET CONSTRAINTS ALL IMMEDIATE", "SELECT onceward.receive('c', 'eager')", "COMMIT"],
        &["BEGIN; SELECT onceward.receive('c', 'one text'); COMMIT"],
        &["begin; select onceward.receive('c', 'ended'); /* done */ end"],
        &["INSERT INTO own SELECT 'a' WHERE onceward.receive('c', 'one statement')"],
        &["DO $$ BEGIN IF onceward.receive('c', 'block') THEN INSERT INTO own VALUES ('b'); END IF; END $$"],
    ] {
        for statement in statements {
            execute(&mut app, statement).await;
        }
    }
    assert_eq!(select(&mut owner, "SELECT count(*) FROM onceward.event_marks").await.unwrap(), "6");
}

/// Drivers differ in how they send a statement and its commit, which is what the guard goes by.
async fn no_driver_commits_a_mark_alone(world: World) {
    const PYTHON: &str = "import psycopg, sys
psycopg.connect(sys.argv[1], autocommit=True).execute('SELECT onceward.receive(%s, %s)', ['c', 'python'])";
    const NODE: &str = "const pool = new (require('pg').Pool)({ connectionString: process.argv[1] });
pool.query('SELECT onceward.receive($1, $2)', ['c', 'node']).finally(() => pool.end())";
    const JAVA: &str = r#"class Lone { public static void main(String[] args) throws Exception {
        var call = java.sql.DriverManager.getConnection(args[0]).prepareStatement("SELECT onceward.receive('c', ?)");
        call.setString(1, "java");
        call.executeQuery().next();
    } }"#;
    world.configure("");
    world.json(&["migrate"]).await;
    world.write("Lone.java", JAVA);
    let jdbc = format!("jdbc:postgresql://{}&user=postgres", world.database.split_once('@').unwrap().1);
    let modules = concat!(env!("CARGO_MANIFEST_DIR"), "/../../sdks/typescript/node_modules");
    for (program, arguments) in [
        (service("ONCEWARD_TEST_LIBRARY_PYTHON"), &["-c", PYTHON, &world.database][..]),
        (service("ONCEWARD_TEST_NODE"), &["-e", NODE, &world.database]),
        ("java".to_owned(), &["-cp", &service("ONCEWARD_TEST_JDBC"), "Lone.java", &jdbc]),
    ] {
        let mut command = Command::new(program);
        let run =
            Finished::of(command.args(arguments).env("NODE_PATH", modules).current_dir(&world.folder)).await;
        assert!(run.code != 0 && run.stderr.contains("Turn autocommit off"), "{run:?}");
    }
    let marks = select(&mut connect(&world).await, "SELECT count(*) FROM onceward.event_marks").await;
    assert_eq!(marks.unwrap(), "0");
}

async fn a_role_of_a_released_schema_can_still_enqueue(world: World) {
    world.configure("admin.listen = '$ANY'");
    world.serve_released().await.kill().await;
    let mut app = PgConnection::connect(&role(&world, "write").await).await.unwrap();
    let mut reader = PgConnection::connect(&role(&world, "read").await).await.unwrap();
    let enqueue = "onceward.enqueue('mail', 'e1', '{}', '', NULL, NULL, NULL)";
    assert_eq!(select(&mut app, enqueue).await.unwrap(), "created");
    world.json(&["migrate"]).await;
    assert_eq!(select(&mut app, enqueue).await.unwrap(), "duplicate");
    let traced = "onceward.enqueue('mail', 'e2', '{}', tracestate => 'a=1')";
    assert_eq!(select(&mut app, traced).await.unwrap(), "created");
    assert!(format!("{:?}", select(&mut reader, traced).await.unwrap_err()).contains("permission denied"));
}
