//! `onceward init`.

use std::io::Write;
use std::path::Path;

use anyhow::{Context as _, Result};

use super::context::{Context, DEFAULT_CONFIG};
use crate::terminal;

pub fn run(context: &Context) -> Result<()> {
    let path = context.config.as_deref().unwrap_or(Path::new(DEFAULT_CONFIG));
    let written =
        std::fs::File::create_new(path).and_then(|mut file| file.write_all(include_bytes!("init.toml")));
    written.with_context(|| format!("cannot create {}", path.display()))?;
    context.print(&serde_json::json!({ "written": path }), || {
        terminal::say(format_args!(
            "Wrote {}. Keep the sections that you need, then run `onceward serve`.",
            path.display()
        ))
    })
}
