//! Which members of a variable a template reads.

use std::collections::BTreeSet;

use minijinja::machinery::{Token, tokenize};

/// See [`Template::members_read`](super::Template::members_read). A local variable of the same name
/// counts too, which can only make the answer larger.
pub(super) fn read(source: &str, variable: &str) -> Option<BTreeSet<String>> {
    let tokens = tokenize(source, false, Default::default()).map(|token| Some(token.ok()?.0));
    let tokens: Vec<Token<'_>> = tokens.collect::<Option<_>>()?;
    let mut members = BTreeSet::new();
    for at in 0..tokens.len() {
        let is_variable = matches!(tokens[at], Token::Ident(name) if name == variable)
            && !matches!(tokens[..at].last(), Some(Token::Dot));
        if !is_variable {
            continue;
        }
        members.insert(match &tokens[at + 1..] {
            [Token::Dot, Token::Ident(_), Token::ParenOpen, ..] => return None,
            [Token::Dot, Token::Ident(member), ..]
            | [Token::BracketOpen, Token::Str(member), Token::BracketClose, ..] => member.to_string(),
            [Token::BracketOpen, Token::String(member), Token::BracketClose, ..] => member.to_string(),
            _ => return None,
        });
    }
    Some(members)
}
