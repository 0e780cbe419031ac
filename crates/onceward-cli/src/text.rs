//! Text as people and their tools write it.

pub use onceward::encoding::decode;
