//! The changelog's upgrade steps, applied to the config that was frozen with a store.

/// Each step's text before and after.
const STEPS: &[(&str, &str)] = &[
    ("[consumers.orders]\nevent_id", "[consumers.orders]\nverify = \"none\"\nevent_id"),
    ("[consumers.windowed]\nevent_id", "[consumers.windowed]\nverify = \"none\"\nevent_id"),
];

pub fn upgraded(config: String) -> String {
    STEPS.iter().fold(config, |config, (before, after)| config.replace(before, after))
}
