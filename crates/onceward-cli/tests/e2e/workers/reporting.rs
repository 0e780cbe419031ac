//! `POST /v1/calls/report`.

use super::*;

on_stores!([sqlite, postgres, mysql]:
    each_outcome_has_its_meaning,
    a_repeat_or_a_delayed_renewal_changes_nothing,
    a_second_report_counts_only_if_more_happened,
    a_bad_report_loses_no_other,
);

async fn each_outcome_has_its_meaning(world: World) {
    let node = start(&world, json!({ "retry": { "attempts": 1 } })).await;
    let meanings = [
        ("applied", "succeeded"),
        ("partial", "partial"),
        ("not_applied", "failed"),
        ("refused", "failed"),
        ("unknown", "unknown"),
        ("not_started", "pending"),
    ];
    enqueue(&node, meanings.len()).await;
    let calls = poll(&node, 10, "0s").await;
    let reports = calls.iter().map(|call| {
        let (outcome, _) = meanings[call["payload"]["n"].as_u64().unwrap() as usize];
        json!({ "token": call["token"], "outcome": outcome, "response": { "id": 7 }, "error": "why\u{0}" })
    });
    assert_eq!(
        write(&node, "/v1/calls/report", json!({ "reports": Vec::from_iter(reports) })).await.status,
        200
    );
    for (n, (outcome, state)) in meanings.into_iter().enumerate() {
        assert_eq!(effect(&node, n).await["state"], state, "{outcome}");
    }
    assert_eq!(effect(&node, 0).await["response"], json!({ "id": 7 }));
}

async fn a_repeat_or_a_delayed_renewal_changes_nothing(world: World) {
    let rules = json!({ "timeout": "100ms", "retry": { "attempts": 1 }, "lookup": { "after": "0s" } });
    let node = start(&world, rules).await;
    enqueue(&node, 1).await;
    let call = next_call(&node).await;
    let twice = json!({ "reports": vec![json!({ "token": call["token"], "outcome": "unknown" }); 2] });
    assert_eq!(write(&node, "/v1/calls/report", twice).await.status, 200);
    report(&node, &next_call(&node).await, "absent").await;
    let settled = effect(&node, 0).await;
    assert_eq!(settled["state"], "failed");

    report(&node, &call, "unknown").await;
    assert!(!renew(&node, &call).await);
    assert_eq!(effect(&node, 0).await, settled);
}

async fn a_second_report_counts_only_if_more_happened(world: World) {
    let node = start(&world, json!({})).await;
    enqueue(&node, 1).await;
    let call = next_call(&node).await;
    for (outcome, state) in [
        ("refused", "failed"),
        ("unknown", "unknown"),
        ("not_applied", "unknown"),
        ("applied", "succeeded"),
        ("refused", "succeeded"),
    ] {
        report(&node, &call, outcome).await;
        assert_eq!(effect(&node, 0).await["state"], state, "after {outcome}");
    }
}

async fn a_bad_report_loses_no_other(world: World) {
    let node = start(&world, json!({})).await;
    enqueue(&node, 2).await;
    write(
        &node,
        "/v1/effects",
        json!({ "type": "point", "event_id": 2, "payload": 1, "not_before": "2999-01-01T00:00Z" }),
    )
    .await;
    let calls = poll(&node, 2, "0s").await;
    let (good, other) = (&calls[0], calls[1]["token"].as_str().unwrap());
    let mut fields = Vec::from_iter(other.split('.').map(str::to_owned));
    fields[1] = effect(&node, 2).await["id"].to_string();
    for (token, outcome, cause) in [
        (other, "done", "unknown variant"),
        ("nonsense", "applied", "is not for a call"),
        (&fields.join("."), "applied", "is not for a call"),
        (other, "found", "is for a send"),
    ] {
        let reports =
            json!([{ "token": token, "outcome": outcome }, { "token": good["token"], "outcome": "applied" }]);
        let answer = write(&node, "/v1/calls/report", json!({ "reports": reports })).await;
        assert!(
            answer.status == 400 && answer.json()["detail"].as_str().unwrap().contains(cause),
            "{answer:?}"
        );
        let succeeded = read(&node, "/v1/effects?state=succeeded").await;
        assert_eq!(members(succeeded["items"].as_array().unwrap(), "key"), [good["key"].clone()]);
    }
}
