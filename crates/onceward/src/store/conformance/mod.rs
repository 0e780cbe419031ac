//! What every store must do. `keys` runs on every key store, and the others on every database.
//!
//! To add a database, give it a line in `harness::on_databases`, in `keys`, and in `statements`.

mod effects;
mod events;
mod harness;
mod keys;
mod ledger;
mod lots;
mod points_model;
mod request_functions;
mod request_rules;
mod routines;
mod statements;
mod upkeep;
