//! Reading totals out of the files that spreadsheets save.

pub mod number;
#[cfg(test)]
mod properties;
pub mod table;
pub mod totals;
