//! Each service's contract for keys, and the path at which it is found.
//!
//! A style only describes its service. `operation` decides whether to act, in the same way for every style.

mod adyen;
mod bigquery;
mod cloud_tasks;
mod contract;
mod ec2;
mod generic;
mod google;
mod paypal;
mod resend;
mod shop;
mod sqs_fifo;
mod square;
mod stripe;
mod toss;

pub use self::contract::Style;
pub use self::shop::charge;
use super::{Answer, Request};
use crate::Service;

const STYLES: [(&str, &dyn Style); 11] = [
    ("/bare", &generic::Bare),
    ("/stripe", &stripe::Stripe),
    ("/paypal", &paypal::PayPal),
    ("/square", &square::Square),
    ("/adyen", &adyen::Adyen),
    ("/toss", &toss::Toss),
    ("/resend", &resend::Resend),
    ("/ec2", &ec2::Ec2),
    ("/sqs-fifo", &sqs_fifo::SqsFifo),
    ("/bigquery", &bigquery::BigQuery),
    ("/cloud-tasks", &cloud_tasks::CloudTasks),
];

/// The service and style that answer a request.
#[derive(Clone, Copy)]
pub struct Endpoint {
    pub service: Service,
    pub prefix: &'static str,
    pub style: &'static dyn Style,
}

impl Endpoint {
    /// The endpoint for a path, and the rest of the path.
    pub fn find(service: Service, path: &str) -> (Self, &str) {
        if service == Service::Shop {
            return (Self { service, prefix: "", style: &shop::Shop }, path);
        }
        let prefixed = STYLES.into_iter().find_map(|(prefix, style)| {
            let rest = path.strip_prefix(prefix)?;
            (rest.is_empty() || rest.starts_with('/')).then_some((Self { service, prefix, style }, rest))
        });
        prefixed.unwrap_or((Self { service, prefix: "", style: &generic::Ietf }, path))
    }
}

pub fn prefixes() -> impl Iterator<Item = &'static str> {
    STYLES.into_iter().map(|(prefix, _)| prefix)
}
