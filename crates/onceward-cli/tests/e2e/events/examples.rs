//! The programs in `examples/`, run as their pages say.

use std::path::{Path, PathBuf};

use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::process::Command;

use super::sql::role;
use super::{balance, connect, execute, select};
use crate::support::{Finished, World, on_stores, service};

on_stores!([postgres]: order_paid_in_rust, order_paid_in_java, leave_is_corrected_once);

fn example(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples").join(path)
}

async fn order_paid_in_rust(world: World) {
    // `cargo test` builds examples, unless it is told to build only some targets.
    let program = Path::new(env!("CARGO_BIN_EXE_onceward")).with_file_name("examples/order_paid");
    settles_once(&world, "service", &[program]).await;
}

async fn order_paid_in_java(world: World) {
    let source = example("order-paid/java/OrderPaid.java");
    settles_once(
        &world,
        "write",
        &["java".into(), "-cp".into(), service("ONCEWARD_TEST_JDBC").into(), source],
    )
    .await;
}

async fn settles_once(world: &World, access: &str, program: &[PathBuf]) {
    world.configure("[providers.mail]\nurl = \"$PROVIDER\"\n[effects.receipt]\nprovider = \"mail\"");
    let _node = world.serve().await;
    let mut db = connect(world).await;
    execute(&mut db, &std::fs::read_to_string(example("order-paid/schema.sql")).unwrap()).await;
    execute(&mut db, "GRANT INSERT ON settlements TO PUBLIC").await;
    let url = role(world, access).await;
    let (user, place) = url.trim_start_matches("postgres://").split_once('@').unwrap();
    let run = async |event_id: &str, amount: &str| {
        let mut command = Command::new(&program[0]);
        command.args(&program[1..]).args([event_id, "user-100", amount]);
        Finished::of(
            command
                .env("DATABASE_URL", &url)
                .env("JDBC_URL", format!("jdbc:postgresql://{place}&user={user}")),
        )
        .await
    };

    let runs = join_all(["e1"; 3].map(|id| run(id, "12050"))).await;
    let mut results = Vec::from_iter(runs.iter().map(|run| run.stdout.trim()));
    results.sort();
    assert_eq!(results, ["duplicate", "duplicate", "processed"], "{runs:?}");

    // A conflict takes the settlement row back with it.
    execute(&mut db, "SELECT onceward.post('point', 'e2', 'bo', 1)").await;
    let conflicted = run("e2", "12050").await;
    assert!(format!("{conflicted:?}").contains("another member or amount"), "{conflicted:?}");

    // So does a refusal, which still stands once the account could bear it.
    let refused = run("e3", "-50000").await;
    assert_eq!(refused.stdout.trim(), "refused", "{refused:?}");
    execute(&mut db, "SELECT onceward.post('gift', 'g1', 'user-100', 1000)").await;
    run("e3", "-50000").await;

    assert_eq!(
        select(&mut db, "SELECT string_agg(s::text, '') FROM settlements AS s").await.unwrap(),
        "(e1,user-100,12050)"
    );
    assert_eq!(balance(world).await, 1120);
    let journal = world.sandbox.wait_for("journal", 1).await;
    let receipts =
        Vec::from_iter(journal.iter().map(|entry| entry["body"].as_str().unwrap().parse::<Value>().unwrap()));
    assert_eq!(receipts, [json!({ "member": "user-100", "points": 120 })]);

    assert_eq!(run("e4", "-12050").await.stdout.trim(), "processed");
    assert_eq!(balance(world).await, 1000, "a refund takes back what its order gave");
}

async fn leave_is_corrected_once(world: World) {
    world.configure("");
    let books = "SELECT (count(*), (SELECT string_agg(onceward.balance(name, 'days')::text, ' ') \
        FROM unnest('{ana,bo,chul,dee}'::text[]) AS name)) FROM onceward.ledger_entries";
    for (run, rule, expected) in [
        ("1", "wrong", "(4,\"15 16 17 25\")"),
        ("2", "right", "(6,\"0 16 16 25\")"),
        ("3", "right", "(6,\"0 16 16 25\")"),
    ] {
        let mut python = Command::new(service("ONCEWARD_TEST_EXAMPLES_PYTHON"));
        world.write(
            "leave.csv",
            Finished::of(python.arg(example("leave/leave.py")).args(["2026", rule])).await.stdout,
        );
        world.order(&["ledger", "recompute", "--file", "leave.csv", "--run", run]).await.json();
        assert_eq!(select(&mut connect(&world).await, books).await.unwrap(), expected);
    }

    let mut python = Command::new(service("ONCEWARD_TEST_EXAMPLES_PYTHON"));
    Finished::of(python.arg(example("leave/hr_workbook.py")).arg(world.folder.path().join("hr.xlsx"))).await;
    for command in [
        "ledger declare-unit leave --decimals 1",
        "ledger recompute --file hr.xlsx --column account=사번 --column total=연차 --subject annual:2027 --unit leave --run 1",
    ] {
        world.order(&Vec::from_iter(command.split(' '))).await.json();
    }
    assert_eq!(world.json(&["ledger", "balance", "007", "--unit", "leave"]).await["balance"], 15.5);
}
