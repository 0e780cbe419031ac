//! Opening the right database, keeping it private, and keeping what was acknowledged.

mod crash;
mod folders;
mod growth;
mod healing;
mod modes;
mod poolers;
