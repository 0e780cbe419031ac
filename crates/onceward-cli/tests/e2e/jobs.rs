//! `onceward run`. Each run of a job adds a line to the file `runs`.

use std::time::Duration;

use futures_util::future::join_all;
use tokio::process::Child;

use crate::support::{Finished, World, eventually, on_stores};

on_stores!([sqlite, postgres, mysql]:
    twenty_racing_starts_run_once_and_share_the_result,
    a_killed_runner_leaves_the_job_unknown_and_nothing_runs_it_again,
    a_failed_job_runs_again_only_when_told_to,
);
on_stores!([sqlite]: a_job_gets_input_and_signals, a_signal_stops_what_a_script_has_started_unless_it_is_ignored, a_job_that_could_not_start_or_has_no_database_has_not_run);

/// Ends only when the test lets it, or has itself ended.
const UNTIL_TOLD: &str = "while [ -e runs ] && [ ! -e go ]; do sleep 0.05; done";

async fn prepare(world: &World) {
    world.configure("");
    world.json(&["migrate"]).await;
}

fn command(world: &World, flags: &[&str], script: &str) -> tokio::process::Command {
    world.command(
        &[
            &["run", "--key", "payroll:2026-12"],
            flags,
            &["--", "sh", "-c", &format!("echo >> runs; {script}")],
        ]
        .concat(),
    )
}

async fn start(world: &World, flags: &[&str], script: &str) -> Finished {
    Finished::of(&mut command(world, flags, script)).await
}

fn runs(world: &World) -> usize {
    std::fs::read(world.folder.path().join("runs")).map_or(0, |lines| lines.len())
}

async fn running(world: &World, flags: &[&str], script: &str) -> Child {
    let (before, runner) = (runs(world), command(world, flags, script).spawn().unwrap());
    eventually("it runs", async || (runs(world) > before).then_some(())).await;
    runner
}

async fn twenty_racing_starts_run_once_and_share_the_result(world: World) {
    prepare(&world).await;
    // Longer than the lease.
    let starts = join_all((0..20).map(|_| start(&world, &[], "sleep 3; echo paid; exit 3"))).await;
    assert_eq!(runs(&world), 1);
    assert_eq!(String::from_iter(starts.iter().map(|start| &*start.stdout)), "paid\n");
    // On a busy machine, the lease may lapse for a moment.
    assert!(starts.iter().all(|start| [3, 70].contains(&start.code)), "{starts:?}");
    assert_eq!(start(&world, &[], "").await.code, 3);
}

async fn a_killed_runner_leaves_the_job_unknown_and_nothing_runs_it_again(world: World) {
    prepare(&world).await;
    let mut runner = running(&world, &[], UNTIL_TOLD).await;
    assert!([75, 70].contains(&start(&world, &["--wait", "0s"], "").await.code));
    runner.kill().await.unwrap();
    for flags in [&[][..], &["--retry-failed"]] {
        assert_eq!((start(&world, flags, "").await.code, runs(&world)), (70, 1));
    }
    assert_eq!(world.json(&["status"]).await["attention"][0]["kind"], "unknown_jobs");

    running(&world, &["--on-unknown", "repeat"], UNTIL_TOLD).await.kill().await.unwrap();
    assert_eq!(start(&world, &[], "").await.code, 70);
    let resolve = async |more: &[&str]| {
        world.order(&[&["jobs", "resolve", "payroll:2026-12", "--as"], more].concat()).await
    };
    assert!(resolve(&["not-applied"]).await.stderr.contains("last attempt is 2"));
    assert_eq!(resolve(&["applied", "--attempt", "2"]).await.json()["state"], "succeeded");
    assert_eq!((start(&world, &["--on-unknown", "repeat"], "").await.code, runs(&world)), (0, 2));
}

async fn a_failed_job_runs_again_only_when_told_to(world: World) {
    prepare(&world).await;
    for _ in 0..2 {
        assert_eq!((start(&world, &[], "exit 4").await.code, runs(&world)), (4, 1));
    }
    world.order(&["jobs", "resolve", "payroll:2026-12", "--as", "not-applied"]).await.json();
    assert_eq!((start(&world, &[], "exit 5").await.code, runs(&world)), (5, 2));
    for _ in 0..2 {
        assert_eq!((start(&world, &["--retry-failed"], "").await.code, runs(&world)), (0, 3));
    }
    assert_eq!(world.json(&["jobs", "list"]).await[0]["attempt"], 3);
}

async fn a_job_gets_input_and_signals(world: World) {
    prepare(&world).await;
    world.write("input", "7\n");
    let mut command =
        command(&world, &[], &format!("read n; trap 'exit $n' TERM; echo >> runs; {UNTIL_TOLD}"));
    let mut runner =
        command.stdin(std::fs::File::open(world.folder.path().join("input")).unwrap()).spawn().unwrap();
    eventually("it has set its trap", async || (runs(&world) == 2).then_some(())).await;
    Finished::of(tokio::process::Command::new("sh").args(["-c", &format!("kill {}", runner.id().unwrap())]))
        .await;
    assert_eq!(
        tokio::time::timeout(Duration::from_secs(60), runner.wait()).await.unwrap().unwrap().code(),
        Some(7)
    );
    assert_eq!(start(&world, &[], "").await.code, 7);
}

async fn a_signal_stops_what_a_script_has_started_unless_it_is_ignored(world: World) {
    prepare(&world).await;
    let script = format!("sh -c 'echo >> runs; {UNTIL_TOLD}; echo >> runs'; true");
    let mut command = tokio::process::Command::new("setsid");
    command.args(["nohup", env!("CARGO_BIN_EXE_onceward"), "run", "--key", "k", "--", "sh", "-c", &script]);
    let mut runner = command
        .current_dir(world.folder.path())
        .stdout(std::process::Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    eventually("it runs", async || (runs(&world) == 1).then_some(())).await;
    let signals = format!("kill -HUP {0}; sleep 0.3; kill {0}", runner.id().unwrap());
    Finished::of(tokio::process::Command::new("sh").args(["-c", &signals])).await;
    assert_eq!(runner.wait().await.unwrap().code(), Some(143));
    world.write("go", "");
    tokio::time::sleep(Duration::from_millis(500)).await;
    assert_eq!(runs(&world), 1);
}

async fn a_job_that_could_not_start_or_has_no_database_has_not_run(world: World) {
    world.configure("");
    assert_eq!((start(&world, &[], "").await.code, runs(&world)), (2, 0));
    world.json(&["migrate"]).await;
    assert_eq!(world.run(&["run", "--key", "payroll:2026-12", "--", "./no-such-command"]).await.code, 127);
    assert_eq!((start(&world, &[], "").await.code, runs(&world)), (0, 1));
}
