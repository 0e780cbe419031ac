//! The library as its users call it, against real databases.

mod layer;
mod layering;
mod migrations;
mod outbox;
mod setup;
mod sketch;
mod transactional;
