//! The state of one rewrite.

use std::collections::BTreeSet;

pub(super) type Written = Result<String, String>;

pub(super) struct Rewriter<'a> {
    pub source: &'a str,
    pub macros: BTreeSet<String>,
    pub called: BTreeSet<String>,
}
