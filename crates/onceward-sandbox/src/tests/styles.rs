use serde_json::json;

use super::*;

/// A status, and text that the body has.
type Expected = (u16, &'static str);

struct Contract {
    path: &'static str,
    /// Puts a key and an amount where the service expects them.
    fill: fn(Call, &str, u32) -> Call,
    longest_key: usize,
    first: Expected,
    duplicate: Expected,
    changed: Expected,
    in_flight: Expected,
}

fn header_and_json(call: Call, key: &str, amount: u32) -> Call {
    call.key(key).body(json!({"amount": amount}))
}

const CONTRACTS: [Contract; 11] = [
    Contract {
        path: "/coupons",
        fill: header_and_json,
        longest_key: 255,
        first: (201, "op_1"),
        duplicate: (201, "op_1"),
        changed: (422, "different request"),
        in_flight: (409, "under way"),
    },
    Contract {
        path: "/stripe/v1/refunds",
        fill: |call, key, amount| call.key(key).form(&format!("amount={amount}&metadata[a]=b")),
        longest_key: 255,
        first: (200, r#""metadata":{"a":"b"}"#),
        duplicate: (200, "re_1"),
        changed: (400, r#""type":"idempotency_error""#),
        in_flight: (409, r#""code":"idempotency_key_in_use""#),
    },
    Contract {
        path: "/paypal/v2/checkout/orders",
        fill: |call, key, amount| call.header("paypal-request-id", key).body(json!({"value": amount})),
        longest_key: 108,
        first: (201, "PAY00000000000001"),
        duplicate: (200, "PAY00000000000001"),
        changed: (200, "PAY00000000000001"),
        in_flight: (409, r#""issue":"PREVIOUS_REQUEST_IN_PROGRESS""#),
    },
    Contract {
        path: "/square/v2/payments",
        fill: |call, key, amount| call.body(json!({"idempotency_key": key, "amount_money": amount})),
        longest_key: 45,
        first: (200, "payment_1"),
        duplicate: (200, "payment_1"),
        changed: (400, r#""code":"IDEMPOTENCY_KEY_REUSED""#),
        in_flight: (200, "payment_1"),
    },
    Contract {
        path: "/adyen/v71/payments",
        fill: header_and_json,
        longest_key: 64,
        first: (200, "Authorised"),
        duplicate: (200, "PSP0000000000001"),
        changed: (200, r#""amount":100"#),
        in_flight: (409, r#""errorCode":"704""#),
    },
    Contract {
        path: "/toss/v1/payments/pay_7/cancel",
        fill: header_and_json,
        longest_key: 300,
        first: (200, r#""paymentKey":"pay_7""#),
        duplicate: (200, "txn_1"),
        changed: (200, "txn_1"),
        in_flight: (409, r#""code":"IDEMPOTENT_REQUEST_PROCESSING""#),
    },
    Contract {
        path: "/resend/emails",
        fill: header_and_json,
        longest_key: 256,
        first: (200, "-000000000001"),
        duplicate: (200, "-000000000001"),
        changed: (409, r#""name":"invalid_idempotent_request""#),
        in_flight: (409, r#""name":"concurrent_idempotent_requests""#),
    },
    Contract {
        path: "/ec2",
        fill: |call, key, n| call.form(&format!("Action=RunInstances&ClientToken={key}&MaxCount={n}")),
        longest_key: 64,
        first: (200, "<RunInstancesResponse"),
        duplicate: (200, "i-00000000000000001"),
        changed: (400, "<Code>IdempotentParameterMismatch</Code>"),
        in_flight: (200, "i-00000000000000001"),
    },
    Contract {
        path: "/sqs-fifo",
        fill: |call, key, amount| {
            call.header("x-amz-target", "AmazonSQS.SendMessage").body(json!({
                "QueueUrl": "q.fifo", "MessageGroupId": "g",
                "MessageDeduplicationId": key, "MessageBody": amount.to_string(),
            }))
        },
        longest_key: 128,
        first: (200, "-000000000001"),
        duplicate: (200, "-000000000001"),
        changed: (200, "-000000000001"),
        in_flight: (200, "-000000000001"),
    },
    Contract {
        path: "/bigquery/v2/projects/p/datasets/d/tables/t/insertAll",
        fill: |call, key, n| call.body(json!({"rows": [{"insertId": key, "json": {"amount": n}}]})),
        longest_key: 128,
        first: (200, "tableDataInsertAllResponse"),
        duplicate: (200, "tableDataInsertAllResponse"),
        changed: (200, "tableDataInsertAllResponse"),
        in_flight: (200, "tableDataInsertAllResponse"),
    },
    Contract {
        path: "/cloud-tasks/v2/projects/p/locations/l/queues/q/tasks",
        fill: |call, key, amount| {
            let name = format!("projects/p/locations/l/queues/q/tasks/{key}");
            call.body(json!({"task": {"name": name, "httpRequest": {"body": amount}}}))
        },
        longest_key: 500,
        first: (200, "queues/q/tasks/k"),
        duplicate: (409, "ALREADY_EXISTS"),
        changed: (409, "ALREADY_EXISTS"),
        in_flight: (409, "ALREADY_EXISTS"),
    },
];

impl Contract {
    fn call(&self, sandbox: &Sandbox, key: &str, amount: u32) -> Call {
        (self.fill)(sandbox.provider("POST", self.path), key, amount)
    }
}

async fn expect(call: Call, (status, text): Expected) {
    let heard = call.send().await;
    assert!(heard.status == status && heard.body.contains(text), "{call:?} got {heard:?}");
}

#[tokio::test]
async fn a_key_is_acted_on_once() {
    for contract in CONTRACTS {
        let sandbox = start().await;
        expect(contract.call(&sandbox, "k", 100), contract.first).await;
        expect(contract.call(&sandbox, "k", 100), contract.duplicate).await;
        expect(contract.call(&sandbox, "k", 200), contract.changed).await;
        assert_eq!(sandbox.journal().len(), 1, "{}", contract.path);
    }
}

#[tokio::test]
async fn a_key_in_flight_gets_the_services_own_answer() {
    for contract in CONTRACTS {
        let sandbox = start().await;
        sandbox.post_fault(json!({"service": "provider", "action": "delay", "delay": "5m"})).await;
        let _first = contract.call(&sandbox, "k", 100).send_in_background();
        sandbox.wait_for_results(&["fault"]).await;
        expect(contract.call(&sandbox, "k", 100), contract.in_flight).await;
    }
}

#[tokio::test]
async fn a_key_may_be_only_so_long() {
    for contract in CONTRACTS {
        let sandbox = start().await;
        for length in [contract.longest_key, contract.longest_key + 1] {
            contract.call(&sandbox, &"k".repeat(length), 100).send().await;
        }
        assert_eq!(sandbox.results().await, ["acted", "invalid"], "{}", contract.path);
    }
}

#[tokio::test]
async fn a_forgotten_key_acts_again() {
    let key_ttl = Duration::from_millis(20);
    let options = Options { key_ttl: Some(key_ttl), ..Options::ephemeral() };
    for contract in CONTRACTS {
        let sandbox = Sandbox::start(&options).await.unwrap();
        contract.call(&sandbox, "k", 100).send().await;
        tokio::time::sleep(key_ttl).await;
        contract.call(&sandbox, "k", 100).send().await;
        assert_eq!(sandbox.journal().len(), 2, "{}", contract.path);
    }
}

#[tokio::test]
async fn malformed_requests_do_nothing() {
    let sandbox = start().await;
    let post = |path| sandbox.provider("POST", path);
    let task = |name| json!({"task": {"name": name}});
    for (call, text) in [
        (post("/stripe/v1/charges").body(json!({"amount": 1})), "urlencoded"),
        (post("/square/v2/payments").body("{}"), "MISSING_REQUIRED_PARAMETER"),
        (post("/resend/emails").body("to=me"), "must be JSON"),
        (post("/ec2?ClientToken=k"), "MissingAction"),
        (post("/ec2?Action=%3Cx%3E"), "InvalidAction"),
        (post("/sqs-fifo").body("{}"), "X-Amz-Target"),
        (post("/bigquery/t").body("{}"), "rows"),
        (post("/cloud-tasks/q").body(task("bare-id")), "task.name"),
        (post("/cloud-tasks/q").body(task("projects/p/locations/l/queues/q/tasks/a:b")), "task.name"),
    ] {
        expect(call, (400, text)).await;
    }
    assert_eq!(sandbox.journal(), []);
}

#[tokio::test]
async fn stripe_replays_saved_errors() {
    for status in [400, 500] {
        let sandbox = start().await;
        let fault = json!({"service": "provider", "action": "fail", "status": status, "saved": true});
        sandbox.post_fault(fault).await;
        let call = sandbox.provider("POST", "/stripe/v1/charges").key("k").form("amount=1");

        let (first, again) = (call.send().await, call.send().await);
        assert_eq!((again.status, &again.body), (status, &first.body));
        assert_eq!(again.header("idempotent-replayed"), Some("true"));
        assert_eq!(again.header("stripe-should-retry"), Some("false"));
    }
}

#[tokio::test]
async fn a_toss_key_belongs_to_one_api_key_and_url() {
    let sandbox = start().await;
    for (path, secret) in [("/toss/a", "1"), ("/toss/a", "2"), ("/toss/b", "1"), ("/toss/a", "1")] {
        sandbox.provider("POST", path).key("k").header("authorization", secret).send().await;
    }
    assert_eq!(sandbox.results().await, ["acted", "acted", "acted", "replayed"]);
}
