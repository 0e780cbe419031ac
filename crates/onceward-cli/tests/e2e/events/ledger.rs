//! `onceward ledger` and `/v1/ledger`.

use serde_json::{Value, json};

use super::{balance, connect, execute, select};
use crate::support::{Answer, Finished, World, eventually, get, on_stores, post};

on_stores!([sqlite, postgres]: commands_and_routes_share_one_ledger);
on_stores!([sqlite]: a_spreadsheets_file_reads_like_a_clean_one, a_doubtful_file_is_refused_by_line_and_writes_nothing);
on_stores!([postgres]: an_interrupted_recompute_can_be_run_again);

const RECOMPUTE: [&str; 6] = ["ledger", "recompute", "--file", "totals", "--run", "1"];

async fn dry_run(world: &World, file: impl AsRef<[u8]>) -> Finished {
    world.write("totals", file);
    Finished::of(world.command(&RECOMPUTE).args(["--dry-run", "--json"])).await
}

async fn commands_and_routes_share_one_ledger(world: World) {
    world.configure("[admin]\nlisten = \"$ANY\"");
    let node = world.serve().await;
    let call = async |route: &str, body: Value| {
        Answer::to(post(node.url("admin", &format!("/v1/ledger/{route}"))).json(&body)).await
    };
    let order = async |words: &str| world.order(&Vec::from_iter(words.split(' '))).await;

    assert_eq!(order("ledger post gift g1 user-100 70 --dry-run").await.json()["balance"], 70);
    assert_eq!(
        order("ledger post gift g1 user-100 50").await.json(),
        json!({ "result": "posted", "balance": 50 })
    );
    assert_eq!(order("ledger post gift g2 user-100 -60").await.code, 1);
    let total =
        |run, total: Value| json!({ "account": "user-100", "subject": "bonus", "run": run, "total": total });
    assert_eq!(
        call("recompute", total(2, json!(30))).await.json(),
        json!({ "result": "posted", "balance": 80 })
    );
    assert_eq!(call("recompute", total(3, json!(1.5))).await.status, 400);
    world.write("totals", "account,subject,total\nuser-100,bonus,99");
    assert!(world.order(&RECOMPUTE).await.stderr.contains("later run"));
    assert_eq!(order("ledger reverse gift g1").await.json()["result"], "posted");
    assert_eq!(order("ledger reverse gift g2").await.code, 1);
    assert_eq!(
        call("reverse", json!({ "type": "gift", "event_id": "g1" })).await.json()["result"],
        "duplicate"
    );

    let entries = world.json(&["ledger", "entries", "user-100"]).await;
    assert_eq!(
        Vec::from_iter(entries.as_array().unwrap().iter().map(|entry| &entry["amount"])),
        [50, 30, -50]
    );
    assert_eq!(
        Answer::to(get(node.url("admin", "/v1/ledger/accounts/user-100/entries"))).await.json()["items"],
        entries
    );
    assert_eq!(
        (balance(&world).await, &world.json(&["ledger", "verify"]).await["ok"]),
        (json!(30), &json!(true))
    );
    assert_eq!(world.json(&["audit"]).await[0]["target"], "gift:g1");
}

async fn a_spreadsheets_file_reads_like_a_clean_one(world: World) {
    let clean = "account,subject,total\n김민아,연차,1200\n007,연차,-3\n";
    let messy = "Leave, 2026\r\n\r\n TOTAL ;Note;Subject;Account\r\n1,200;;연차;김민아\r\n;;;\r\n\r\n-3.00;x;연차;007\r\n";
    let files = [
        clean.into(),
        messy.into(),
        format!("\u{feff}{}", clean.replace("1200", "\"1,200\"")).into(),
        Vec::from_iter(format!("\u{feff}{}", messy.replace(';', "\t")).encode_utf16().flat_map(u16::to_le_bytes)),
        encoding_rs::EUC_KR.encode(messy).0.into_owned(),
        "{\"Account\":\"김민아\",\"subject\":\"연차\",\"total\":1200}\n\n{\"account\":\"007\",\"subject\":\"연차\",\"total\":\"-3\",\"unit\":null}".into(),
    ];
    for file in files {
        let report = dry_run(&world, file).await.json();
        let changes = report["changes"].as_array().unwrap().iter();
        let changes = Vec::from_iter(
            changes.map(|change| json!([change["account"], change["subject"], change["difference"]])),
        );
        assert_eq!(changes, [json!(["김민아", "연차", 1200]), json!(["007", "연차", -3])]);
    }
    assert_eq!(
        (world.json(&["ledger", "verify"]).await["balances"].clone(), world.json(&["audit"]).await),
        (json!(0), json!([]))
    );
}

async fn a_doubtful_file_is_refused_by_line_and_writes_nothing(world: World) {
    for (row, cause) in [
        (&b"bo,s,1.5"[..], "fraction"),
        (b"bo,s,1.200", "--decimal"),
        (b"bo,s,1,200", "in quotes"),
        (b"bo,s,", "empty"),
        (b",s,1", "the account is empty"),
        (b"user-100,s,7", "of line 3"),
        (b"1.23E+15,s,7", "damaged"),
        (b"M\xe9lanie,s,7", "--encoding"),
        (b"\"bo,s,1\nchul,s,2", "quote"),
    ] {
        world.write("totals", [b"Title\r\naccount,subject,total\r\nuser-100,s,7\r\n\r\n", row].concat());
        let refused = world.order(&RECOMPUTE).await;
        assert!(
            refused.code == 1 && refused.stderr.contains("line 5") && refused.stderr.contains(cause),
            "{refused:?}"
        );
    }
    assert_eq!(balance(&world).await, 0);
}

async fn an_interrupted_recompute_can_be_run_again(world: World) {
    world.configure("");
    world.json(&["migrate"]).await;
    world.write(
        "totals",
        (0..500).fold("account,subject,total\n".to_owned(), |file, n| format!("{file}m{n},bonus,2\n")),
    );
    let (mut db, mut blocker) = (connect(&world).await, connect(&world).await);
    execute(&mut blocker, "BEGIN; SELECT onceward.post('hold', 'hold', 'm450', 0)").await;
    let mut first =
        world.command(&RECOMPUTE).args(["--operator", "mina", "--reason", "bonus"]).spawn().unwrap();
    let sum = "SELECT coalesce(sum(amount), 0) FROM onceward.ledger_entries";
    eventually("some rows are in", async || (select(&mut db, sum).await.unwrap() == "800").then_some(()))
        .await;
    first.kill().await.unwrap();
    execute(&mut blocker, "ROLLBACK").await;
    assert_eq!(world.json(&["audit"]).await[0]["action"], "ledger.recompute");

    let report = world.order(&RECOMPUTE).await.json();
    assert_eq!((&report["posted"], &report["unchanged"]), (&json!(100), &json!(400)));
    assert_eq!(select(&mut db, sum).await.unwrap(), "1000");
    execute(&mut db, "UPDATE onceward.balances SET balance = 3 WHERE account = 'm7'").await;
    let verified = world.run(&["ledger", "verify"]).await;
    assert!(verified.code == 1 && verified.stdout.contains("m7"), "{verified:?}");
}
