//! The bad day: what customers, the network, the broker and the provider do. Both runs get the same traffic and faults.

use std::time::Duration;

use anyhow::{Result, bail};
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, future, stream};
use http::Request;
use onceward::transport::Endpoint;
use onceward_sandbox::{Action, Fault, Sandbox, Service, When};
use onceward_server::optional::WithOptional;
use serde_json::{Value, json};

pub const ORDERS: usize = 200;
pub const STORY: &str =
    "200 orders on a bad day. Every 4th customer clicks twice, every 5th answer is lost, every 3rd
order-paid event is delivered three times, and the points provider fails before and after acting.";

const CUSTOMERS_AT_ONCE: usize = 8;
const MAX_TRIES: usize = 200;

pub fn members() -> impl Iterator<Item = String> {
    (0..10).map(member)
}

fn member(order: usize) -> String {
    format!("user-{}", order % 10)
}

pub fn amount(order: usize) -> i64 {
    (order as i64 % 20 + 1) * 1000
}

/// Who handles an order-paid event.
pub enum Settlement {
    /// A consumer that calls the provider until it gets an answer.
    Naive(Endpoint),
    Intake(Endpoint),
}

impl Settlement {
    pub fn naive(provider: &str) -> Result<Self> {
        Ok(Self::Naive(Endpoint::new(provider)?))
    }

    pub fn intake(intake: &str) -> Result<Self> {
        Ok(Self::Intake(Endpoint::new(intake)?))
    }

    async fn deliver(&self, order: usize) -> Result<()> {
        let (event, member, amount) = (format!("evt-order-paid-{order}"), member(order), amount(order));
        match self {
            Self::Naive(provider) => {
                post(
                    provider,
                    "/points",
                    None,
                    json!({ "event": event, "member": member, "points": amount / 100 }),
                )
                .await
            }
            Self::Intake(intake) => {
                post(
                    intake,
                    "/events/settlement",
                    None,
                    json!({ "eventId": event, "memberId": member, "amount": amount }),
                )
                .await
            }
        }
    }
}

pub struct Day {
    shop: Endpoint,
    settlement: Settlement,
}

impl Day {
    pub fn new(shop: &str, settlement: Settlement) -> Result<Self> {
        Ok(Self { shop: Endpoint::new(shop)?, settlement })
    }

    pub async fn play(&self, sandbox: &Sandbox) -> Result<()> {
        sandbox.reset();
        for (every, when, action) in
            [(7, When::After, Action::Fail), (9, When::Before, Action::Fail), (11, When::After, Action::Drop)]
        {
            sandbox.add_fault(Fault { every, times: 0, ..Fault::new(Service::Provider, when, action) });
        }
        stream::iter(1..=ORDERS)
            .map(Ok)
            .try_for_each_concurrent(CUSTOMERS_AT_ONCE, |order| self.order(order))
            .await
    }

    pub async fn order(&self, order: usize) -> Result<()> {
        let key = format!("order-{order}");
        let pay =
            || post(&self.shop, "/orders", Some(&key), json!({ "order": key, "amount": amount(order) }));
        let clicks = if order.is_multiple_of(4) { 2 } else { 1 };
        future::try_join_all((0..clicks).map(|_| pay())).await?;
        if order.is_multiple_of(5) {
            // The customer never saw that answer.
            pay().await?;
        }
        let deliveries = if order.is_multiple_of(3) { 3 } else { 1 };
        future::try_join_all((0..deliveries).map(|_| self.settlement.deliver(order))).await.map(drop)
    }
}

/// Posts until the answer is a success, as clients do.
async fn post(endpoint: &Endpoint, path: &str, key: Option<&str>, body: Value) -> Result<()> {
    let request = Request::post(path).header("content-type", "application/json");
    let request = request.with_optional(key, |request, key| request.header("idempotency-key", key));
    let request = request.body(Bytes::from(body.to_string()))?;
    for _ in 0..MAX_TRIES {
        let answer = endpoint.call(request.clone(), Duration::from_secs(10), 64 * 1024, || true).await;
        if answer.is_ok_and(|answer| answer.status().is_success()) {
            return Ok(());
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    bail!("POST {path} did not succeed in {MAX_TRIES} tries")
}
