//! The names that identity rests on, and the flags that outlast a config.

mod consumers;
mod providers;

use std::time::Duration;

use crate::support::{Finished, World};

/// What `serve` says as it refuses to start.
async fn refusal(world: &World) -> String {
    let refused = Finished::within(Duration::from_secs(20), &mut world.command(&["serve"])).await;
    assert_eq!(refused.code, 2, "{refused:?}");
    refused.stderr
}
