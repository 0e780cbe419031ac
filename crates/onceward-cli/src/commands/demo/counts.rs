//! The demo's table: counts of what really happened, taken from the sandbox's journal.

use std::collections::HashSet;

use anyhow::Result;
use onceward_sandbox::{Entry, Service};
use serde::Serialize;
use serde_json::Value;

use super::day::{ORDERS, amount};
use crate::terminal;

#[derive(Debug, Default, Eq, PartialEq, Serialize)]
pub struct Counts {
    orders: i64,
    charges: i64,
    pub points: i64,
    provider_effects: i64,
    duplicates: i64,
    losses: i64,
}

impl Counts {
    pub fn expected() -> Self {
        let orders = ORDERS as i64;
        let points = (1..=ORDERS).map(|order| amount(order) / 100).sum();
        Self { orders, charges: orders, points, provider_effects: orders, duplicates: 0, losses: 0 }
    }

    pub fn of(journal: &[Entry]) -> Self {
        let (mut counts, mut orders, mut events) = (Self::default(), HashSet::new(), HashSet::new());
        for entry in journal {
            let body: Value = serde_json::from_str(&entry.body).unwrap_or_default();
            if entry.service == Service::Shop {
                counts.charges += 1;
                orders.insert(body["order"].to_string());
            } else {
                counts.provider_effects += 1;
                counts.points += body["points"].as_i64().unwrap_or(0);
                events.insert(body["event"].to_string());
            }
        }
        let distinct = (orders.len() + events.len()) as i64;
        let duplicates = counts.charges + counts.provider_effects - distinct;
        Self { orders: orders.len() as i64, duplicates, losses: 2 * ORDERS as i64 - distinct, ..counts }
    }
}

pub fn print(expected: &Counts, without: &Counts, with: &Counts) -> Result<()> {
    let titles = ["", "orders", "charges", "points", "provider effects", "duplicates", "losses"];
    let rows = [("Should be", expected), ("Without Onceward", without), ("With Onceward", with)];
    terminal::table(
        titles,
        rows.map(|(name, counts)| {
            let Counts { orders, charges, points, provider_effects, duplicates, losses } = counts;
            let values = [orders, charges, points, provider_effects, duplicates, losses];
            std::array::from_fn(|column| match column.checked_sub(1) {
                None => name.to_owned(),
                Some(count) => format!("{:>width$}", values[count], width = titles[column].len()),
            })
        }),
    )
}
