//! Restarting the upstream, reloading the config, and stopping a node, while requests arrive.

use std::collections::BTreeSet;
use std::process::Stdio;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::join_all;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

use super::{CONFIG, enqueue, reaches, read};
use crate::support::{
    Answer, Finished, Node, World, eventually, free_port, get, on_stores, post, service, stranger,
};

on_stores!([sqlite]:
    a_hold_ends_when_its_command_fails_or_its_limit_passes,
    a_hold_waits_for_whole_answers_and_for_an_upstream_that_answers,
    a_refused_config_leaves_the_old_one_in_force,
    a_secret_in_a_file_is_rotated_by_a_reload_and_readers_need_none,
    a_stopping_node_is_unready_but_still_serves,
    a_stop_ends_within_its_limit,
    the_sidecars_config_passes_check,
);

/// Notes each key that it serves in the file `ran`.
const APPLICATION: &str = r#"
def app(environ, start_response):
    environ["wsgi.input"].read()
    with open("ran", "a") as ran:
        ran.write(environ["HTTP_IDEMPOTENCY_KEY"] + "\n")
    start_response("201 Created", [("Content-Length", "0")])
    return []
"#;

async fn purchase(node: &Node, key: &str) -> String {
    Answer::to(post(node.url("gateway", "/")).header("idempotency-key", key).body("{}")).await.summary()
}

/// Starts gunicorn again whenever it has stopped, as a process supervisor does.
async fn supervise_gunicorn(world: &World, port: u16) {
    loop {
        let mut command = Command::new(service("ONCEWARD_TEST_PYTHON"));
        command.args(["-m", "gunicorn", "shop:app", "--threads", "4", "--pid", "pid", "--no-control-socket"]);
        command.args(["--bind", &format!("127.0.0.1:{port}")]).current_dir(world.folder.path());
        assert!(command.stderr(Stdio::null()).kill_on_drop(true).status().await.unwrap().success());
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs gunicorn"]
async fn ten_restarts_of_gunicorn_and_ten_reloads_leave_no_error_and_no_unknown_key() {
    let (world, port, admin_port) =
        (World::new(crate::support::Store::Sqlite).await, free_port(), free_port());
    world.write("shop.py", APPLICATION);
    let configure = |round: u32| {
        world.configure(&format!(
            "admin.listen = '127.0.0.1:{admin_port}'\n\
             gateway = {{ listen = '$ANY', upstream = 'http://127.0.0.1:{port}', timeout = '{}s' }}",
            30 + round
        ));
    };
    configure(0);
    let (node, sent) = (world.serve().await, AtomicU32::new(0));
    let is_up = async || tokio::net::TcpStream::connect(("127.0.0.1", port)).await.ok();
    let is_over = std::sync::OnceLock::new();
    let client = async || {
        // One connection throughout: a reload must not close it.
        let client = stranger();
        while is_over.get().is_none() {
            let request = client.post(node.url("gateway", "/")).body("{}");
            let key = sent.fetch_add(1, Ordering::Relaxed);
            assert_eq!(Answer::to(request.header("idempotency-key", key)).await.summary(), "201");
        }
    };
    let deploys = async {
        for round in 1..=10 {
            let so_far = sent.load(Ordering::Relaxed);
            eventually("requests flow", async || (sent.load(Ordering::Relaxed) > so_far + 50).then_some(()))
                .await;
            configure(round);
            node.reload().await;
            let stop = "pid=$(cat pid); kill $pid; while kill -0 $pid; do sleep 0.02; done";
            let held = world.run(&["hold", "--", "sh", "-c", stop]).await;
            assert_eq!(held.code, 0, "{held:?}");
        }
        is_over.set(()).unwrap();
    };
    let load = async {
        eventually("gunicorn listens", is_up).await;
        tokio::join!(join_all((0..16).map(|_| client())), deploys)
    };
    tokio::select! {
        () = supervise_gunicorn(&world, port) => unreachable!(),
        _ = load => {}
    }
    let ran = std::fs::read_to_string(world.folder.path().join("ran")).unwrap();
    let counts = [ran.lines().count(), BTreeSet::from_iter(ran.lines()).len()];
    assert_eq!(counts, [sent.into_inner() as usize; 2]);
    assert_eq!(world.json(&["requests", "list", "--state", "unknown"]).await, json!([]));
    assert_eq!(node.log().matches("has been reloaded").count(), 10);
}

async fn a_hold_ends_when_its_command_fails_or_its_limit_passes(world: World) {
    world.configure(CONFIG);
    let node = world.serve().await;
    let admin = node.url("admin", "");
    let hold = async |rest: &[&str]| world.run(&[&["hold", "--admin", &admin], rest].concat()).await;
    let failed = hold(&["--", "false"]).await;
    assert!(failed.code == 1 && failed.stderr.contains("no longer held"), "{failed:?}");
    assert_eq!(purchase(&node, "a").await, "201");

    let held_purchase = async {
        eventually("the command runs", async || world.folder.path().join("begun").exists().then_some(()))
            .await;
        let began = Instant::now();
        (purchase(&node, "b").await, began.elapsed())
    };
    let (late, (answer, waited)) =
        tokio::join!(hold(&["--limit", "3s", "--", "sh", "-c", "touch begun; sleep 4"]), held_purchase);
    assert!(late.code == 1 && late.stderr.contains("not back within --limit"), "{late:?}");
    assert!(answer == "201" && waited > Duration::from_secs(1), "{answer} after {waited:?}");
    assert_eq!(world.sandbox.done().await, 2);
}

/// The upstream is behind a proxy such as Docker's, which takes connections even while the upstream is down.
async fn a_hold_waits_for_whole_answers_and_for_an_upstream_that_answers(world: World) {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    world.configure(&CONFIG.replace("$SHOP", &format!("http://{}", listener.local_addr().unwrap())));
    let [begun, down] = ["begun", "down"].map(|name| world.folder.path().join(name));
    let upstream = async {
        loop {
            let (mut socket, _) = listener.accept().await.unwrap();
            let _ = socket.read(&mut [0; 4096]).await;
            for part in ["HTTP/1.1 201 Created\r\nconnection: close\r\ncontent-length: 2\r\n\r\n", "{}"] {
                if !down.exists() {
                    let _ = socket.write_all(part.as_bytes()).await;
                    std::fs::write(&begun, "").unwrap();
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
            }
        }
    };
    let node = world.serve().await;
    let hold = async {
        eventually("the first answer has begun", async || begun.exists().then_some(())).await;
        world.run(&["hold", "--admin", &node.url("admin", ""), "--", "touch", "down"]).await.code
    };
    let held_purchase = async {
        eventually("the upstream is down", async || down.exists().then_some(())).await;
        let back = tokio::time::sleep(Duration::from_secs(2)).map(|()| std::fs::remove_file(&down).unwrap());
        tokio::join!(purchase(&node, "b"), back).0
    };
    tokio::select! {
        () = upstream => {}
        results = async { tokio::join!(purchase(&node, "a"), hold, held_purchase) } => {
            assert_eq!(results, ("201".to_owned(), 0, "201".to_owned()));
        }
    }
}

async fn a_refused_config_leaves_the_old_one_in_force(world: World) {
    world.configure(CONFIG);
    let node = world.serve().await;
    let has_failed =
        async || read(&node, "/metrics").await.body.escape_ascii().to_string().contains("reload_failed 1");
    for (number, (config, cause)) in [
        (format!("{CONFIG}\nlisen = 1"), "lisen"),
        (CONFIG.replace("$PROVIDER/bare", "${NO_SUCH_SECRET}"), "NO_SUCH_SECRET"),
        (
            CONFIG.replace("[admin]\nlisten = \"$ANY\"", "[admin]\nlisten = \"127.0.0.1:1\""),
            "needs a restart",
        ),
        (CONFIG.replace("consumers.shop", "consumers.store"), "changes names"),
    ]
    .into_iter()
    .enumerate()
    {
        world.configure(&config);
        node.reload().await;
        assert!(node.log().contains(cause) && has_failed().await, "{}", node.log());
        enqueue(&node, "sms", &number.to_string()).await;
        reaches(&node, &format!("sms:{number}"), "succeeded").await;
    }
    world.configure(&format!("{CONFIG}\n[effects.letter]\nprovider = 'texts'"));
    node.reload().await;
    enqueue(&node, "letter", "1").await;
    reaches(&node, "letter:1", "succeeded").await;
    assert!(!has_failed().await);
}

async fn a_secret_in_a_file_is_rotated_by_a_reload_and_readers_need_none(world: World) {
    let headers = "headers = { x-shop = '${SHOP_ID}', x-till = '${TILL_ID}' }";
    let config = CONFIG.replace("[providers.texts]", &format!("[providers.texts]\n{headers}"));
    world.configure(&format!("secrets_dir = '.'\n{config}"));
    world.write("SHOP_ID", "old\n");
    world.write("till", "\u{feff}one\r\n");
    let node = Node::start(world.command(&["serve"]).env("TILL_ID_FILE", "till")).await;
    for (number, shop) in [(1, "old"), (2, "new")] {
        enqueue(&node, "sms", &number.to_string()).await;
        let headers = &world.sandbox.wait_for("journal", number).await[number - 1]["headers"];
        assert_eq!([&headers["x-shop"], &headers["x-till"]], [shop, "one"]);
        world.write("SHOP_ID", "new");
        node.reload().await;
    }
    for reader in [
        "status",
        "effects list",
        "effects show sms:1",
        "events list",
        "requests list",
        "audit",
        "providers list",
    ] {
        world.json(&Vec::from_iter(reader.split(' '))).await;
    }
    let check = Finished::of(&mut world.command(&["check"])).await;
    assert!(check.code == 2 && check.stderr.contains("TILL_ID"), "{check:?}");
}

async fn a_stopping_node_is_unready_but_still_serves(world: World) {
    world.configure(CONFIG);
    let node = world.serve().await;
    node.signal("TERM");
    let is_unready =
        async || (Answer::to(get(node.url("admin", "/readyz"))).await.status == 503).then_some(());
    eventually("it is not ready", is_unready).await;
    tokio::time::sleep(Duration::from_secs(2)).await;
    assert_eq!(purchase(&node, "a").await, "201");
    assert_eq!(node.exit_code().await, Some(0));
}

async fn a_stop_ends_within_its_limit(world: World) {
    world.configure(&format!("shutdown = {{ delay = '100ms', limit = '1s' }}\n{CONFIG}"));
    let node = world.serve().await;
    world.sandbox.add_fault(json!({ "service": "provider", "when": "after", "action": "hang" })).await;
    enqueue(&node, "sms", "1").await;
    world.sandbox.wait_for("journal", 1).await;
    let began = Instant::now();
    node.signal("TERM");
    assert_eq!(node.exit_code().await, Some(0));
    assert!(began.elapsed() < Duration::from_secs(15), "it waited for the call's timeout");
    reaches(&world.serve().await, "sms:1", "unknown").await;
    assert_eq!(world.sandbox.done().await, 1);
}

async fn the_sidecars_config_passes_check(world: World) {
    let manifest = include_str!("../../../../../packaging/sidecar.yaml");
    let config = manifest.split_once("onceward.toml: |").unwrap().1.split_once("---").unwrap().0;
    world.write("onceward.toml", config.replace("/run/secrets/onceward", "."));
    world.write("DATABASE_URL", &world.database);
    world.write("ADMIN_TOKEN", "0123456789abcdef0123");
    world.json(&["check"]).await;
}
