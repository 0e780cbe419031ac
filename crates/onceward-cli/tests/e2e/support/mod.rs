//! What the tests share.

mod answer;
pub mod brokers;
mod ports;
mod process;
mod progress;
mod relay;
mod sandbox;
mod world;

use std::time::{Duration, Instant};

pub use self::answer::{Answer, get, post, put, stranger};
pub use self::ports::free_port;
pub use self::process::{Finished, Node};
pub use self::relay::Relay;
pub use self::world::{Store, World};

/// Declares each of these async functions, which take a [`World`], as a test on each store.
/// One that runs the released binary is marked `released`, and has that word in its name.
macro_rules! on_stores {
    (released [$($store:ident),+]: $test:ident) => {
        mod $test { $($crate::support::on_stores!(@released $test $store);)+ }
    };
    (@released $test:ident sqlite) => { $crate::support::on_stores!(@run $test sqlite Sqlite #[ignore = "needs the released binary"]); };
    (@released $test:ident $store:ident) => { $crate::support::on_stores!(@test $test $store); };
    ([$($store:ident),+]: $($test:ident),+ $(,)?) => {
        $crate::support::on_stores!(@each [$($store),+] $($test)+);
    };
    (@each $stores:tt $($test:ident)+) => { $($crate::support::on_stores!(@module $test $stores);)+ };
    (@module $test:ident [$($store:ident),+]) => {
        mod $test { $($crate::support::on_stores!(@test $test $store);)+ }
    };
    (@test $test:ident sqlite) => { $crate::support::on_stores!(@run $test sqlite Sqlite); };
    (@test $test:ident postgres) => { $crate::support::on_stores!(@run $test postgres Postgres #[ignore = "needs PostgreSQL"]); };
    (@test $test:ident mysql) => { $crate::support::on_stores!(@run $test mysql MySql #[ignore = "needs MySQL"]); };
    (@test $test:ident redis) => { $crate::support::on_stores!(@run $test redis Redis #[ignore = "needs Redis"]); };
    (@test $test:ident cluster) => { $crate::support::on_stores!(@run $test cluster Cluster #[ignore = "needs a Redis Cluster"]); };
    (@run $test:ident $name:ident $store:ident $(#[$ignore:meta])?) => {
        #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
        $(#[$ignore])?
        async fn $name() {
            super::$test($crate::support::World::new($crate::support::Store::$store).await).await;
        }
    };
}
pub(crate) use on_stores;

/// A variable that `scripts/test` sets.
pub fn service(variable: &str) -> String {
    std::env::var(variable)
        .unwrap_or_else(|_| panic!("{variable} is not set; run the tests with scripts/test"))
}

/// The size of a load test: `full`, or the percentage of it that `ONCEWARD_TEST_LOAD` gives.
pub fn load(full: usize) -> usize {
    full * std::env::var("ONCEWARD_TEST_LOAD").map_or(100, |percent| percent.parse().unwrap()) / 100
}

/// Asks until there is an answer, for up to a minute.
pub async fn eventually<T>(what: &str, mut ask: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        if let Some(answer) = ask().await {
            return answer;
        }
        assert!(Instant::now() < deadline, "timed out waiting until {what}");
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
}

/// Serves `app` on a free loopback port until the test ends, and returns its URL.
pub async fn serve_app(app: axum::Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, app).await });
    url
}

/// Waits out a timeout of two seconds, and returns the time.
pub async fn after_the_timeout() -> String {
    tokio::time::sleep(Duration::from_millis(2100)).await;
    jiff::Timestamp::now().to_string()
}
