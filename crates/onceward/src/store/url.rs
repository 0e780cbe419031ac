//! Store URLs as they may be shown.

/// `url` without its credentials and query, where passwords live.
pub(crate) fn redacted(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else {
        return "the given URL".to_owned();
    };
    let place = rest.rsplit_once('@').map_or(rest, |(_, place)| place);
    // An `@` may also have been inside the query, in which case the text after it is part of the query, and not a host.
    if rest[..rest.len() - place.len()].contains('?') {
        return format!("{scheme}://…");
    }
    format!("{scheme}://{}", place.split('?').next().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::redacted;

    #[test]
    fn never_shows_a_password() {
        for (url, shown) in [
            ("postgres://app:s3cret@db:5432/shop?sslmode=require", "postgres://db:5432/shop"),
            ("postgres://app:s3@cret@db/shop", "postgres://db/shop"),
            ("postgres://db/shop?password=s3@cret", "postgres://…"),
            ("host=db password=s3cret", "the given URL"),
            ("sqlite://onceward.db", "sqlite://onceward.db"),
        ] {
            assert_eq!(redacted(url), shown);
        }
    }
}
