//! The library as its users call it, against real databases.

mod http_provider;
mod inbox;
mod layer;
mod layer_defaults;
mod layering;
mod ledger;
mod migrations;
mod mysql;
mod outbox;
mod planned;
mod setup;
mod sketch;
mod support;
mod transactional;
mod workers;
