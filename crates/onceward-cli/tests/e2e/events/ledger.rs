//! `onceward ledger` and `/v1/ledger`.

use serde_json::{Value, json};

use super::{balance, connect, execute, select};
use crate::support::{Answer, Finished, World, eventually, get, on_stores, post};

on_stores!([sqlite, postgres, mysql]: commands_and_routes_share_one_ledger, what_the_ledger_did_not_do_is_a_409, a_near_miss_is_refused_by_line);
on_stores!([sqlite]: a_spreadsheets_file_reads_like_a_clean_one, a_doubtful_file_is_refused_by_line_and_writes_nothing, an_encoding_or_a_decimal_mark_is_never_guessed);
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

async fn what_the_ledger_did_not_do_is_a_409(world: World) {
    world.configure("[admin]\nlisten = \"$ANY\"");
    let node = world.serve().await;
    let gift = |id, amount| json!({ "type": "gift", "event_id": id, "account": "ana", "amount": amount });
    let total = |run, total| json!({ "account": "ana", "subject": "bonus", "run": run, "total": total });
    let reversal = |id| json!({ "type": "gift", "event_id": id });
    for (route, body, status, expected) in [
        ("entries", gift("g1", 5), 200, json!({ "result": "posted", "balance": 5 })),
        ("entries", gift("g1", 5), 200, json!({ "result": "duplicate", "balance": 5 })),
        ("entries", gift("g1", 700), 409, json!({ "result": "conflict", "balance": 5 })),
        ("entries", gift("g2", -6), 409, json!({ "result": "refused", "balance": 5 })),
        ("recompute", total(2, 10), 200, json!({ "result": "posted", "balance": 15 })),
        // The refusal was committed, although its answer was no success.
        ("entries", gift("g2", -6), 409, json!({ "result": "refused", "balance": 15 })),
        ("recompute", total(2, 10), 200, json!({ "result": "unchanged", "balance": 15 })),
        ("recompute", total(2, 11), 409, json!({ "result": "conflict", "balance": 15 })),
        ("recompute", total(1, 11), 409, json!({ "result": "stale", "balance": 15 })),
        ("reverse", reversal("g1"), 200, json!({ "result": "posted" })),
        ("reverse", reversal("g1"), 200, json!({ "result": "duplicate" })),
        ("reverse", reversal("g2"), 409, json!({ "result": "missing" })),
    ] {
        let answer = Answer::to(post(node.url("admin", &format!("/v1/ledger/{route}"))).json(&body)).await;
        assert_eq!((answer.status, answer.json()), (status, expected), "{route} {body}");
    }
}

async fn a_near_miss_is_refused_by_line(world: World) {
    const HEADER: &str = "account,subject,total,unit\n";
    world.configure("");
    world.json(&["migrate"]).await;
    // More names than one page holds come before those that matter.
    let others = String::from_iter((0..600).map(|n| format!("0-{n},bonus,1,points\n")));
    world.write("totals", format!("{HEADER}{others}ana,leave:2026,15,days\n007,leave:2026,15,days"));
    world.order(&RECOMPUTE).await.json();
    world.order(&["ledger", "post", "gift", "1", "José", "5"]).await.json();
    let recompute = async |run: &str, file: String, flags: &[&str]| {
        world.write("totals", file);
        world.order(&[&["ledger", "recompute", "--file", "totals", "--run", run], flags].concat()).await
    };

    for (file, cause) in [
        (
            format!("{HEADER}ana,Leave:2026,16,days"),
            r#"line 2: the subject "Leave:2026" is new, but the ledger has "leave:2026""#,
        ),
        (format!("{HEADER}bo,leave 2026,16,days"), "line 2: the subject"),
        (format!("{HEADER}ana,laeve:2026,16,days"), r#"which has "leave:2026" in days"#),
        (
            "account,subject,total\nana,leave:2026,16".to_owned(),
            r#"line 2: "leave:2026" in points is new to "ana""#,
        ),
        ("account,subject,total\nbo,leave:2026,16".to_owned(), "line 2: the row names no unit"),
        ("account,subject,total\nana,leave:2027,16".to_owned(), "line 2: the row names no unit"),
        (format!("{HEADER}Jose\u{301},bonus,16,points"), "in another Unicode form"),
        (format!("{HEADER}bo,sick,1,days\nchul,sick,1,"), "line 3: the row names no unit"),
        (format!("{HEADER}ana,leave:2026,16,hours"), "in hours is new"),
        (format!("{HEADER}ana,leave:2027,16,Day"), r#"the ledger has "days""#),
        (
            format!("{HEADER}ana,leave:2026,16,days\n7,leave:2026,16,days"),
            r#"line 3: the account "7" is new, but the ledger has "007""#,
        ),
        (format!("{HEADER}jose,bonus,16,points"), r#"the ledger has "José""#),
        (
            format!("{HEADER}bo,sick,1,days\nBo,sick,1,days"),
            r#"line 3: the account "Bo" is new, but line 2 has "bo""#,
        ),
    ] {
        let refused = recompute("2", file, &[]).await;
        let names_the_way_out = refused.stderr.contains("--accept-near-misses");
        assert!(
            refused.code == 1 && refused.stderr.contains(cause) && names_the_way_out,
            "{cause}: {refused:?}"
        );
    }
    assert_eq!(world.json(&["ledger", "balance", "ana", "--unit", "days"]).await["balance"], 15);

    let meant = "ana,leave:2026,16,days\nana,leave:2026,4,hours\nana,leave:2027,1,days\n008,leave:2026,1,days\nanna,sick,1,";
    assert_eq!(recompute("2", format!("{HEADER}{meant}"), &[]).await.json()["posted"], 5);
    let seven = |total| format!("{HEADER}7,leave:2026,{total},days");
    assert_eq!(recompute("3", seven(1), &["--accept-near-misses"]).await.json()["posted"], 1);
    assert_eq!(recompute("4", seven(2), &[]).await.json()["posted"], 1);
}

async fn an_encoding_or_a_decimal_mark_is_never_guessed(world: World) {
    world.json(&["migrate"]).await;
    let korean = encoding_rs::EUC_KR.encode("account,subject,total\n김민아,연차,15").0.into_owned();
    let semicolons = || "account;subject;total\n김민아;연차;15,000".as_bytes().to_vec();
    for (file, advice, flag, total) in [
        (korean, "--encoding cp949", ["--encoding", "cp949"], 15),
        (semicolons(), "--decimal comma", ["--decimal", "comma"], 15),
        (semicolons(), "--decimal point", ["--decimal", "point"], 15_000),
    ] {
        let refused = dry_run(&world, file).await;
        assert!(
            refused.code == 1 && refused.stderr.contains("line 2") && refused.stderr.contains(advice),
            "{refused:?}"
        );
        let report =
            Finished::of(world.command(&RECOMPUTE).args(flag).args(["--dry-run", "--json"])).await.json();
        assert_eq!(
            (&report["changes"][0]["account"], &report["changes"][0]["total"]),
            (&json!("김민아"), &json!(total))
        );
    }
}

async fn a_spreadsheets_file_reads_like_a_clean_one(world: World) {
    world.json(&["migrate"]).await;
    let clean = "account,subject,total\n김민아,연차,1200\n007,연차,-3\n";
    let messy = "Leave, 2026\r\n\r\n TOTAL ;Note;Subject;Account\r\n1,200;;연차;김민아\r\n;;;\r\n\r\n-3.00;x;연차;007\r\n";
    let files = [
        clean.into(),
        messy.into(),
        format!("\u{feff}{}", clean.replace("1200", "\"1,200\"")).into(),
        Vec::from_iter(format!("\u{feff}{}", messy.replace(';', "\t")).encode_utf16().flat_map(u16::to_le_bytes)),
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
    world.json(&["migrate"]).await;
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
        (0..1100).fold("account,subject,total\n".to_owned(), |file, n| format!("{file}m{n},bonus,2\n")),
    );
    let (mut db, mut blocker) = (connect(&world).await, connect(&world).await);
    execute(&mut blocker, "BEGIN; SELECT onceward.post('hold', 'hold', 'm1050', 0)").await;
    let mut first =
        world.command(&RECOMPUTE).args(["--operator", "mina", "--reason", "bonus"]).spawn().unwrap();
    let sum = "SELECT coalesce(sum(amount), 0) FROM onceward.ledger_entries";
    eventually("some rows are in", async || (select(&mut db, sum).await.unwrap() == "2000").then_some(()))
        .await;
    first.kill().await.unwrap();
    execute(&mut blocker, "ROLLBACK").await;
    assert_eq!(world.json(&["audit"]).await[0]["action"], "ledger.recompute");

    let report = world.order(&RECOMPUTE).await.json();
    assert_eq!((&report["posted"], &report["unchanged"]), (&json!(100), &json!(1000)));
    assert_eq!(select(&mut db, sum).await.unwrap(), "2200");
    execute(&mut db, "UPDATE onceward.balances SET balance = 3 WHERE account = 'm7'").await;
    let verified = world.run(&["ledger", "verify"]).await;
    assert!(verified.code == 1 && verified.stdout.contains("m7"), "{verified:?}");
}
