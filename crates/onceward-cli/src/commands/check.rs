//! `onceward check`.

use anyhow::Result;
use onceward::{Database, ErrorKind, KeyStore};
use serde_json::json;

use super::context::Context;
use crate::node::Parts;
use crate::terminal;

pub async fn run(context: &Context) -> Result<()> {
    let config = context.whole_config()?;
    Parts::check(&config).await?;

    let url = config.database.expose();
    let mut stores = vec![config.open_key_store().await];
    // Opening SQLite would create the file, and Onceward chooses its settings anyway.
    if !url.starts_with("sqlite:") {
        stores.push(Database::connect_without_migrating(url).await.map(|db| Some(KeyStore::from(&db))));
    }
    let mut hazards = config.hazards();
    // Only a warning, like the stores below: the config may be meant for another folder or machine.
    hazards
        .extend(context.check_folder(&config).err().map(|doubt| format!("`serve` would not start: {doubt}")));
    for store in stores.into_iter().filter_map(Result::transpose) {
        match async { store?.hazards().await }.await {
            Ok(found) => hazards.extend(found),
            Err(error) if error.kind() == ErrorKind::Invalid => return Err(error.into()),
            // A config is often checked on a machine that cannot reach its stores.
            Err(error) => hazards.push(format!("a store's settings were not checked: {error}")),
        }
    }
    context.print(&json!({ "valid": true, "hazards": hazards }), || {
        hazards.iter().try_for_each(|hazard| terminal::say(format_args!("warning: {hazard}")))?;
        terminal::say("The config is valid.")
    })
}
