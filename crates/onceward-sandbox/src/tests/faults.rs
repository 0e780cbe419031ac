use serde_json::json;
use tokio::io::AsyncWriteExt;

use super::*;

#[tokio::test]
async fn a_retry_learns_what_the_fault_left_behind() {
    // The fault; the status of the first call and of its retry; the result of each; acts in all.
    for (when, action, saved, statuses, results, acts) in [
        ("before", "fail", false, [Some(500), Some(201)], ["fault", "acted"], 1),
        ("before", "drop", false, [None, Some(201)], ["fault", "acted"], 1),
        ("before", "fail", true, [Some(500), Some(500)], ["fault", "replayed"], 0),
        ("after", "fail", false, [Some(500), Some(201)], ["acted", "replayed"], 1),
        ("after", "drop", false, [None, Some(201)], ["acted", "replayed"], 1),
        ("after", "fail", true, [Some(500), Some(500)], ["acted", "replayed"], 1),
    ] {
        let sandbox = start().await;
        let fault = json!({"service": "provider", "when": when, "action": action, "saved": saved});
        sandbox.post_fault(fault.clone()).await;

        let call = sandbox.provider("POST", "/").key("k");
        for status in statuses {
            assert_eq!(call.try_send().await.map(|heard| heard.status), status, "{fault}");
        }
        assert_eq!(sandbox.results().await, results, "{fault}");
        assert_eq!(sandbox.list("calls").await[0]["fault"], action);
        assert_eq!(sandbox.journal().len(), acts, "{fault}");
    }
}

#[tokio::test]
async fn a_fault_chooses_its_calls() {
    for (choice, struck) in [
        (json!({}), "x....."),
        (json!({"times": 2}), "xx...."),
        (json!({"times": 0}), "xxxxxx"),
        (json!({"times": 0, "every": 3}), "..x..x"),
        (json!({"times": 2, "every": 2}), ".x.x.."),
        (json!({"times": 0, "contains": "path-1"}), ".x...."),
        (json!({"times": 0, "contains": "key-2"}), "..x..."),
        (json!({"times": 0, "contains": "body-3"}), "...x.."),
        (json!({"service": "provider"}), "......"),
    ] {
        let sandbox = start().await;
        let mut fault = json!({"service": "shop", "action": "fail"});
        fault.as_object_mut().unwrap().extend(choice.as_object().unwrap().clone());
        sandbox.post_fault(fault).await;

        let mut seen = String::new();
        for n in 0..6 {
            let call = sandbox.shop("POST", &format!("/path-{n}")).key(&format!("key-{n}"));
            let heard = call.body(format!("body-{n}")).send().await;
            seen.push(if heard.status == 500 { 'x' } else { '.' });
        }
        assert_eq!(seen, struck, "{choice}");
    }
}

#[tokio::test]
async fn faults_fire_in_the_order_they_were_added() {
    let sandbox = start().await;
    sandbox.post_fault(json!({"service": "shop", "action": "fail", "status": 429, "retry_after": "7"})).await;
    sandbox.post_fault(json!({"service": "shop", "action": "fail", "status": 503, "times": 3})).await;

    for expected in [(429, Some("7")), (503, None)] {
        let heard = sandbox.shop("POST", "/").send().await;
        assert_eq!((heard.status, heard.header("retry-after")), expected);
    }
    assert_eq!(sandbox.list("faults").await[0]["times"], 2);
}

#[tokio::test]
async fn lookups_are_spared_unless_asked_for() {
    for (lookups, status, result) in [(false, 404, "lookup"), (true, 500, "fault")] {
        let sandbox = start().await;
        sandbox.post_fault(json!({"service": "provider", "action": "fail", "lookups": lookups})).await;
        assert_eq!(sandbox.provider("GET", "/lookup/k").send().await.status, status);
        assert_eq!(sandbox.list("lookups").await[0]["result"], result);
    }
}

#[tokio::test]
async fn clearing_faults_ends_a_hang_without_acting_late() {
    for (when, results, late_status) in
        [("before", ["fault", "acted"], None), ("after", ["acted", "replayed"], Some(201))]
    {
        let sandbox = start().await;
        sandbox.post_fault(json!({"service": "provider", "when": when, "action": "hang"})).await;
        let call = sandbox.provider("POST", "/").key("k");
        let hung = call.send_in_background();
        sandbox.wait_for_results(&results[..1]).await;

        assert_eq!(call.send().await.status, 201);
        assert!(!hung.is_finished());
        sandbox.provider("DELETE", "/_sandbox/faults").send().await;
        assert_eq!(hung.await.unwrap().map(|heard| heard.status), late_status);
        assert_eq!(sandbox.results().await, results);
    }
}

#[tokio::test]
async fn a_delayed_call_acts_though_its_caller_has_gone() {
    let sandbox = start().await;
    sandbox.post_fault(json!({"service": "provider", "action": "delay", "delay": "200ms"})).await;
    let mut stream = TcpStream::connect(sandbox.provider).await.unwrap();
    let request = "POST / HTTP/1.1\r\nidempotency-key: k\r\ncontent-length: 2\r\n\r\n{}";
    stream.write_all(request.as_bytes()).await.unwrap();
    drop(stream);

    sandbox.wait_for_results(&["acted"]).await;
    let retry = sandbox.provider("POST", "/").key("k").body("{}").send().await;
    assert_eq!((retry.status, retry.header("idempotent-replayed")), (201, Some("true")));
}
