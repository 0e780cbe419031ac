//! Reading JSON with every number kept as it was written. Serde's own values would round long ones.

mod canonical;
mod pointer;
mod scanner;

pub use canonical::{MAX_DEPTH, canonical, canonical_by_value};
pub use pointer::{at_pointer, member_name, scalar_text, within};
pub use scanner::Scanner;
