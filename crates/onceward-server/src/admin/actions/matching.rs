//! Finding the effects that a provider's records name, for the console and for `--keys-from`.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use anyhow::Result;
use encoding_rs::UTF_8;
use onceward::admin::{Admin, EffectFilter, EffectRecord, MAX_PAGE};
use onceward_util::encoding;
use serde::Serialize;
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

use crate::providers;
use crate::sheets::keys::{self, Cell};
use crate::sheets::statuses::is_success;

/// No style cuts a key's digest shorter, and a Message-ID starts with this many hex digits.
const HEX_DIGITS: usize = 32;

/// The effects that a list or an export names.
#[derive(Debug, Serialize, ToSchema)]
pub struct Matches {
    /// The header of the column that was read.
    #[schema(required)]
    pub column: Option<String>,
    /// Whether the text has other columns too.
    pub is_table: bool,
    /// How many effects it was compared with.
    pub candidates: usize,
    /// The keys of the effects that it names, by what the export's status column says. With no such column, the one
    /// group has the empty name.
    pub keys_by_status: BTreeMap<String, BTreeSet<String>>,
    /// Whether every row that names one of the effects plainly says that it succeeded.
    pub all_succeeded: bool,
    /// The cells of the column that name none of the effects.
    pub unmatched: Vec<String>,
}

/// The names by which a provider may know some effects.
#[derive(Debug, Default)]
pub struct Names {
    count: usize,
    keys: HashMap<String, String>,
    /// By the start of each key's digest, or of each mail's Message-ID.
    digits: HashMap<String, String>,
    event_ids: HashMap<String, String>,
    types: HashSet<String>,
}

impl Names {
    /// The names of the effects that match `filter`, or with `None` of no effect. Event ids count only if the filter
    /// has a type, since an event may have an effect of each type.
    pub async fn of(admin: &Admin, filter: Option<&EffectFilter>, file: &[u8]) -> onceward::Result<Self> {
        let types = admin.providers().await?.into_iter().flat_map(|provider| provider.types).collect();
        let (mut names, mut after) = (Self { types, ..Self::default() }, 0);
        let Some(filter) = filter else { return Ok(names) };
        // Each effect's Message-ID costs a read.
        let text = text_of(file);
        let has_hex = text.split(|c: char| !c.is_ascii_hexdigit()).any(|digits| digits.len() == HEX_DIGITS);
        while let page @ [.., last] = &admin.effects(filter, after, MAX_PAGE).await?[..] {
            after = last.id;
            for effect in page {
                let prepared = if has_hex { admin.prepared(effect).await? } else { None };
                names.add(effect, prepared.as_deref().and_then(providers::message_id), filter.kind.is_some());
            }
        }
        Ok(names)
    }

    pub fn find_in(&self, file: &[u8], column: Option<&str>) -> Result<Matches> {
        let found = keys::find(&text_of(file), column, |cell| self.judge(cell))?;
        let (mut statuses_by_key, mut unmatched) = (BTreeMap::<_, BTreeSet<_>>::new(), Vec::new());
        for row in found.rows {
            match row.key {
                Some(key) => {
                    _ = statuses_by_key.entry(key).or_default().insert(row.status.unwrap_or_default())
                }
                None => unmatched.push(row.text),
            }
        }
        // An export may have a row for each attempt. An effect that succeeded once must not count as failed.
        let mut keys_by_status = BTreeMap::<_, BTreeSet<_>>::new();
        for (key, statuses) in statuses_by_key {
            let success = statuses.iter().find(|status| is_success(status)).cloned();
            keys_by_status
                .entry(success.unwrap_or_else(|| Vec::from_iter(statuses).join(" and ")))
                .or_default()
                .insert(key);
        }
        Ok(Matches {
            column: found.name,
            is_table: found.is_in_table,
            candidates: self.count,
            all_succeeded: keys_by_status.keys().all(|status| is_success(status)),
            keys_by_status,
            unmatched,
        })
    }

    /// A provider's record is about one generation, so only the names of the current generation count.
    fn add(&mut self, effect: &EffectRecord, message_id: Option<String>, by_event_id: bool) {
        let EffectRecord { key, generation, provider_key, event_id, recipient, .. } = effect;
        let own = if *generation == 1 { key.clone() } else { format!("{key}~{generation}") };
        let digest = provider_key.as_ref().map(|sent| hex::encode(&Sha256::digest(sent)[..HEX_DIGITS / 2]));
        self.keys.extend([own].into_iter().chain(provider_key.clone()).map(|name| (name, key.clone())));
        self.digits.extend(digest.into_iter().chain(message_id).map(|digits| (digits, key.clone())));
        if by_event_id && recipient.is_empty() && *generation == 1 {
            self.event_ids.insert(event_id.clone(), key.clone());
        }
        self.count += 1;
    }

    fn judge(&self, cell: &str) -> Cell<'_> {
        // Cloud Tasks puts a path before the key, and a Message-ID may be in angle brackets.
        let name = cell.rsplit('/').next().unwrap_or(cell).trim_matches(['<', '>']);
        let is_word = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._@%:~-".contains(&byte));
        let digits = name.get(..HEX_DIGITS).filter(|_| is_word).map(str::to_ascii_lowercase);
        if let Some(key) = self.keys.get(name).or_else(|| self.digits.get(&digits?)) {
            return Cell::Certain(key);
        }
        match self.event_ids.get(cell) {
            Some(key) => Cell::Possible(key),
            None if is_word && name.rsplit(':').skip(1).any(|part| self.types.contains(part)) => {
                Cell::OtherKey
            }
            None => Cell::Other,
        }
    }
}

/// Keys are ASCII, so other columns may be in any encoding.
fn text_of(file: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding::decode_marking(file, UTF_8, "\u{fffd}")
}
