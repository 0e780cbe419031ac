//! Which headers hold credentials, and so must never be stored or shown.

const SECRET_WORDS: [&str; 9] =
    ["auth", "cookie", "token", "secret", "password", "api-key", "api_key", "apikey", "signature"];

/// `name` is in lower case.
pub fn is_secret(name: &str) -> bool {
    SECRET_WORDS.iter().any(|word| name.contains(word))
}
