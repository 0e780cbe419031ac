//! Grouping errors that differ only in an address or an id.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::model::effect::EffectState;
use crate::model::time::Time;

/// Stands for the words that differ within a group.
pub(crate) const ANY_TEXT: &str = "…";
/// For each provider and state. Rarer errors share one more group.
const MAX_GROUPS: usize = 5;

/// Unfinished or failed effects of one provider whose last errors are alike.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct ErrorGroup {
    /// The state of these effects.
    pub state: EffectState,
    /// The first 200 characters of the error, with `…` where the errors differ. It is only `…` for the group of all
    /// rarer errors.
    pub error: String,
    /// How many effects there are.
    pub count: i64,
    /// When the oldest of these effects was first due.
    pub since: Time,
}

/// The errors of one provider's effects in one state.
#[derive(Default)]
pub(crate) struct StoredErrors {
    /// A group for each exact text.
    pub most_common: Vec<ErrorGroup>,
    pub total: i64,
}

impl StoredErrors {
    /// The largest group first.
    pub fn grouped(self) -> Vec<ErrorGroup> {
        let Some(oldest) = self.most_common.iter().min_by_key(|group| group.since).cloned() else {
            return Vec::new();
        };
        let mut by_shape = BTreeMap::<String, ErrorGroup>::new();
        for group in self.most_common {
            by_shape.entry(shape(&group.error)).and_modify(|known| known.add(&group)).or_insert(group);
        }
        let mut groups = Vec::from_iter(by_shape.into_values());
        groups.sort_by_key(|group| -group.count);
        groups.truncate(MAX_GROUPS);
        let count = self.total - groups.iter().map(|group| group.count).sum::<i64>();
        groups.extend((count > 0).then(|| ErrorGroup { error: ANY_TEXT.to_owned(), count, ..oldest }));
        groups
    }
}

impl ErrorGroup {
    /// `other` has the same shape, and so as many words.
    fn add(&mut self, other: &Self) {
        let words = self.error.split(' ').zip(other.error.split(' '));
        let shared = Vec::from_iter(words.map(|(ours, theirs)| if ours == theirs { ours } else { ANY_TEXT }));
        (self.error, self.since) = (shared.join(" "), self.since.min(other.since));
        self.count += other.count;
    }
}

/// `error` without the words that name something: those with an `@` or a digit, unless they are a code like 550 or 5.1.1.
fn shape(error: &str) -> String {
    let is_name = |word: &str| {
        let bare = word.trim_matches(|c: char| !c.is_alphanumeric());
        let is_code = matches!(
            bare.as_bytes(),
            [b'2'..=b'5', b'0'..=b'9', b'0'..=b'9'] | [b'2'..=b'5', b'.', _, b'.', ..]
        );
        !is_code && word.contains(|c: char| c == '@' || c.is_ascii_digit())
    };
    Vec::from_iter(error.split(' ').map(|word| if is_name(word) { ANY_TEXT } else { word })).join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_that_differ_in_a_name_share_a_group_and_none_is_left_out() {
        let bounces = (0..130).map(|n| format!("550 5.1.1 <user{n}@example.com> at mx1 is unknown"));
        let others =
            ["552 5.2.2 <a@example.com> at mx1 is unknown", "a", "b", "c", "d", "e"].map(str::to_owned);
        let group = |error| ErrorGroup { state: EffectState::Failed, error, count: 1, since: Time(0) };
        let groups =
            StoredErrors { most_common: bounces.chain(others).map(group).collect(), total: 140 }.grouped();
        let summary = |group: &ErrorGroup| (group.error.clone(), group.count);
        assert_eq!(summary(&groups[0]), ("550 5.1.1 … at mx1 is unknown".to_owned(), 130));
        assert_eq!(summary(&groups[5]), ("…".to_owned(), 6));
    }
}
