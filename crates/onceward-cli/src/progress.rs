//! How far a long command has got: a bar on a terminal, and a line now and then in a job's log.

use std::cell::Cell;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::terminal;

const LINE_EVERY: Duration = Duration::from_secs(2);

pub struct Progress {
    bar: ProgressBar,
    things: &'static str,
    next_line: Cell<Duration>,
}

impl Progress {
    pub fn new(total: usize, things: &'static str) -> Self {
        let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} {msg}, {eta} left");
        let bar = ProgressBar::new(total as u64).with_style(style.expect("the template is valid"));
        Self { bar: bar.with_message(things), things, next_line: Cell::new(LINE_EVERY) }
    }

    pub fn advance(&self, count: usize) {
        self.bar.inc(count as u64);
        if self.bar.is_hidden() && self.bar.elapsed() >= self.next_line.get() {
            self.next_line.set(self.bar.elapsed() + LINE_EVERY);
            let total = self.bar.length().unwrap_or_default();
            terminal::eprint("progress", &format!("{} of {total} {}", self.done(), self.things));
        }
    }

    pub fn done(&self) -> u64 {
        self.bar.position()
    }
}
