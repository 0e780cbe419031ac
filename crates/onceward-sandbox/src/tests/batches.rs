use serde_json::json;

use super::*;

#[tokio::test]
async fn sqs_judges_each_entry_of_a_batch() {
    let sandbox = start().await;
    let entries = json!([
        {"Id": "a", "MessageGroupId": "g", "MessageBody": "same"},
        {"Id": "b", "MessageGroupId": "g", "MessageBody": "same"},
        {"Id": "c", "MessageGroupId": "g", "MessageBody": "same", "MessageDeduplicationId": "own"},
        {"Id": "d", "MessageBody": "no group"},
    ]);
    let call = sandbox.provider("POST", "/sqs-fifo/").header("x-amz-target", "AmazonSQS.SendMessageBatch");
    let answer = call.body(json!({"QueueUrl": "q.fifo", "Entries": entries})).send().await.json();

    assert_eq!(sandbox.results().await, ["acted", "replayed", "acted", "invalid"]);
    let (successful, failed) = (&answer["Successful"], &answer["Failed"][0]);
    assert_eq!(successful[1]["Id"], "b");
    assert_eq!(successful[1]["MessageId"], successful[0]["MessageId"]);
    assert_ne!(successful[2]["MessageId"], successful[0]["MessageId"]);
    assert_eq!([&failed["Id"], &failed["Code"]], ["d", "MissingParameter"]);
}

#[tokio::test]
async fn bigquery_reports_bad_rows_inside_a_200() {
    for (skip, reasons, inserted) in [
        (false, json!([[0, "stopped"], [1, "invalid"], [2, "stopped"], [3, "stopped"]]), 0),
        (true, json!([[1, "invalid"]]), 2),
    ] {
        let sandbox = start().await;
        let keyed = json!({"insertId": "k", "json": {}});
        let body = json!({"skipInvalidRows": skip, "rows": [keyed, {"json": 1}, keyed, {"json": {}}]});
        let heard = sandbox.provider("POST", "/bigquery/t").body(body).send().await;

        let answer = heard.json();
        let errors = answer["insertErrors"].as_array().unwrap().iter();
        let errors: Value = errors.map(|row| json!([row["index"], row["errors"][0]["reason"]])).collect();
        assert_eq!((heard.status, errors, sandbox.journal().len()), (200, reasons, inserted));
    }
}
