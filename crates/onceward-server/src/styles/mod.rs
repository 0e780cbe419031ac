//! What each service does with a key, and what its answers mean where the status does not tell.

mod adyen;
mod aws;
mod exchange;
mod google;
mod paypal;
pub mod placement;
mod resend;
mod square;
mod stripe;
mod style;
mod toss;

use std::str::FromStr;
use std::time::Duration;

pub use self::exchange::{Call, Meaning, Reply};
use self::placement::{Encoding, Key};
use self::style::UNDOCUMENTED;
pub use self::style::{PLAIN, Quirk, Style};

/// The IETF draft lets each service choose how long it keeps a key, so a short time is assumed.
const IETF: Style = Style {
    name: "ietf",
    key_ttl: Duration::from_mins(5),
    quirk: Some(Quirk::Quoted),
    error: |reply| (reply.status == 409).then_some(Meaning::InFlight),
    ..UNDOCUMENTED
};

static STYLES: [Style; 11] = [
    IETF,
    stripe::STYLE,
    paypal::STYLE,
    square::STYLE,
    adyen::STYLE,
    toss::STYLE,
    resend::STYLE,
    aws::EC2,
    aws::SQS_FIFO,
    google::BIGQUERY,
    google::CLOUD_TASKS,
];

impl FromStr for &'static Style {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        STYLES.iter().find(|style| style.name == name).ok_or_else(|| {
            let names = Vec::from_iter(STYLES.iter().map(|style| style.name)).join(", ");
            format!("{name:?} is not a style; use one of {names}")
        })
    }
}
