//! Fuzz targets for what we parse ourselves. `scripts/fuzz` runs them.
//!
//! The parsers are private, so their source files are compiled again here, where they find what they
//! import under the same paths. That also keeps the instrumented build small.

#![allow(dead_code, unused_imports, reason = "only part of each file is a parser")]
#![allow(clippy::enum_variant_names, reason = "these are public names where they come from")]

extern crate self as onceward;

mod stand_ins;
mod targets;

use self::model::{encoding, ledger};
use self::stand_ins::{api, config, problem, transport};
pub use self::targets::TARGETS;

#[path = "../../../onceward/src/error.rs"]
mod error;

#[path = "../../src/if_some.rs"]
mod if_some;
#[path = "../../src/standard_webhooks.rs"]
mod standard_webhooks;
#[path = "../../src/text.rs"]
mod text;

#[path = "../../../onceward/src/model"]
mod model {
    pub mod answer;
    pub mod digest;
    pub mod encoding;
    pub mod json;
    pub mod ledger;
    pub mod status;
    pub mod text;
    pub mod time;
}

#[path = "../../../onceward/src/model/effect/key.rs"]
mod effect_key;
#[path = "../../../onceward/src/inbox/id.rs"]
mod event_id;
#[path = "../../../onceward/src/requests/fingerprint/mod.rs"]
mod fingerprint;
#[path = "../../../onceward/src/requests/form.rs"]
mod form;
#[path = "../../../onceward/src/requests/key.rs"]
mod key;
#[path = "../../../onceward/src/store/url.rs"]
mod url;

#[path = "../../src/commands/recompute/number.rs"]
mod number;
#[path = "../../src/commands/recompute/sheet.rs"]
mod sheet;
#[path = "../../src/consumers/signature.rs"]
mod signature;
#[path = "../../src/commands/recompute/table.rs"]
mod table;
#[path = "../../src/template/mod.rs"]
mod template;
#[path = "../../src/config/values.rs"]
mod values;
