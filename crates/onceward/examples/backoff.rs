//! 1,000 clients retry through an outage in three ways. Prints a table, and plots the load as SVG.
//!
//! `cargo run --example backoff -- backoff.svg`

use std::collections::BTreeMap;
use std::fmt::Write;
use std::time::Duration;

use onceward::Retry;

const CLIENTS: usize = 1000;
/// Time moves in ticks of this length.
const TICK: Duration = Duration::from_millis(100);
const OUTAGE_TICKS: u32 = 100;
/// After the outage, the server serves this many requests in a tick, and the rest fail.
const CAPACITY: usize = 50;

/// The defaults of `onceward::client::Client`.
const BASE: Duration = Duration::from_millis(500);
const CAP: Duration = Duration::from_secs(20);

const PLOTTED_SECONDS: u32 = 60;

/// The requests that arrive in each tick.
type Load = BTreeMap<u32, usize>;

/// `wait` is given a client's number of failures so far.
fn simulate(wait: impl Fn(u32) -> Duration) -> Load {
    let mut arrivals = BTreeMap::from([(0, vec![0; CLIENTS])]);
    let mut load = Load::new();
    while let Some((tick, clients)) = arrivals.pop_first() {
        load.insert(tick, clients.len());
        let served = if tick < OUTAGE_TICKS { 0 } else { CAPACITY };
        for failures in clients.into_iter().skip(served).map(|failures| failures + 1) {
            let ticks = wait(failures).div_duration_f64(TICK).ceil().max(1.0) as u32;
            arrivals.entry(tick + ticks).or_default().push(failures);
        }
    }
    load
}

fn summary(load: &Load) -> (usize, usize, f64) {
    let peak = load.range(OUTAGE_TICKS..).map(|(_, requests)| *requests).max().unwrap_or(0);
    let last_tick = load.keys().last().copied().unwrap_or(0);
    (load.values().sum(), peak, (TICK * last_tick).as_secs_f64())
}

fn plot(runs: &[(&str, Load)]) -> Result<String, std::fmt::Error> {
    const PANEL: usize = 150;
    let ticks = PLOTTED_SECONDS * 10;
    let x = |tick: u32| 60.0 + f64::from(tick) * 1.1;
    let height = runs.len() * PANEL + 60;
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 750 {height}" font-family="sans-serif" font-size="12" fill="dimgray">
<rect width="100%" height="100%" fill="white"/>
<text x="60" y="22">Requests in each 100 ms. Shaded: the outage. Dashed: what the server can take.</text>
"#
    );
    for (panel, (name, load)) in runs.iter().enumerate() {
        let floor = ((panel + 1) * PANEL + 20) as f64;
        let y = |requests: usize| floor - requests as f64 / 10.0;
        let (left, right, top) = (x(0), x(ticks), y(CLIENTS));
        let (total, _, seconds) = summary(load);
        writeln!(
            svg,
            r#"<rect x="{left}" y="{top}" width="{:.0}" height="100" fill="mistyrose"/>"#,
            x(OUTAGE_TICKS) - left
        )?;
        writeln!(
            svg,
            r#"<text x="{left}" y="{}"><tspan font-weight="bold" fill="black">{name}:</tspan> {total} requests, all served after {seconds:.0} s</text>"#,
            top - 8.0
        )?;
        for requests in [0, CLIENTS] {
            writeln!(svg, r#"<text x="52" y="{}" text-anchor="end">{requests}</text>"#, y(requests) + 4.0)?;
        }
        let bars: String = load
            .range(..=ticks)
            .map(|(tick, requests)| format!("M{:.1} {floor}V{:.1}", x(*tick), y(*requests)))
            .collect();
        writeln!(svg, r#"<path d="{bars}" stroke="steelblue" stroke-width="1.6"/>"#)?;
        writeln!(svg, r#"<path d="M{left} {floor}H{right:.0}" stroke="gray"/>"#)?;
        writeln!(
            svg,
            r#"<path d="M{:.0} {}H{right:.0}" stroke="firebrick" stroke-dasharray="3"/>"#,
            x(OUTAGE_TICKS),
            y(CAPACITY)
        )?;
    }
    for second in (0..=PLOTTED_SECONDS).step_by(10) {
        writeln!(
            svg,
            r#"<text x="{:.0}" y="{}" text-anchor="middle">{second} s</text>"#,
            x(second * 10),
            height - 22
        )?;
    }
    Ok(svg + "</svg>\n")
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let jittered = Retry::new(u32::MAX, BASE, CAP);
    let runs = [
        ("Fixed delay", simulate(|_| Duration::from_secs(1))),
        ("Backoff", simulate(|failures| CAP.min(BASE * 2u32.pow(failures.min(10) - 1)))),
        ("Backoff with jitter", simulate(|failures| jittered.wait(failures))),
    ];
    println!("{:20} {:>9} {:>22} {:>17}", "", "requests", "peak after the outage", "all served after");
    for (name, load) in &runs {
        let (total, peak, seconds) = summary(load);
        println!("{name:20} {total:>9} {peak:>22} {seconds:>15.0} s");
    }
    if let Some(path) = std::env::args().nth(1) {
        std::fs::write(path, plot(&runs)?)?;
    }
    Ok(())
}
