//! Reading totals and keys out of the files that spreadsheets and providers save, and writing entries for them.

pub mod columns;
pub mod export;
pub mod keys;
pub mod number;
#[cfg(test)]
mod properties;
pub mod statuses;
pub mod table;
pub mod totals;
mod workbook;
