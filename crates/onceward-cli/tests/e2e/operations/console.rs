//! The console, in headless Chromium. The tests themselves are in `tests/console`.

use std::time::Duration;

use tokio::process::Command;

use crate::support::{Finished, service};

#[tokio::test]
#[ignore = "needs Chromium"]
async fn it_works_in_a_browser() {
    let mut node = Command::new(service("ONCEWARD_TEST_NODE"));
    node.arg("--test").env("ONCEWARD", env!("CARGO_BIN_EXE_onceward"));
    let finished = Finished::within(
        Duration::from_mins(10),
        node.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/console")),
    )
    .await;
    assert_eq!(finished.code, 0, "{}{}", finished.stdout, finished.stderr);
}
