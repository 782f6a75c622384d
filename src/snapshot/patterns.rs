//! What a text looks like. A marker has the shape of the text that it stands for.

use std::sync::LazyLock;

use regex::Regex;

pub use super::redacted::{Generated, TextShape};
use super::{Redacted, marker};

/// Compiles a pattern that is part of the program.
pub fn pattern(text: &str) -> Regex {
    Regex::new(text).unwrap_or_else(|error| unreachable!("a built-in pattern is invalid: {error}"))
}

impl TextShape {
    pub fn of(text: &str) -> Self {
        Self { generated: generated(text), unique: is_unique(text), qualified: is_qualified(text), host: is_host(text) }
    }
}

fn kept(text: &str) -> Option<TextShape> {
    marker::whole(text).map(|redacted| redacted.shape)
}

pub fn generated(text: &str) -> Option<Generated> {
    static PATTERNS: LazyLock<[(Regex, Generated); 3]> = LazyLock::new(|| {
        [
            ("(?i-u)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", Generated::Uuid),
            (r"(?-u)\$2[aby]\$\d\d\$|^[0-9a-f]{32,128}$|^[A-Za-z0-9+/]{22,86}==?$", Generated::Hash),
            (r"(?-u)(^|[[:ascii:]--[0-9]])20\d\d[-/.]?[01]\d[-/.]?[0-3]\d|\d\d:\d\d:\d\d|\b[0-3]\d[-/.][0-3]\d[-/.]20\d\d\b|\d\d [A-Z][a-z]{2} 20\d\d|^[12]\d{9}(\d{3}){0,3}$", Generated::Time),
        ]
        .map(|(text, look)| (pattern(text), look))
    });
    // A document may give the version of its format as a date, as an IAM policy does.
    static VERSION: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(?i-u)version\\?"?\s*[:=]\s*\\?"?20\d\d-\d\d-\d\d\b"#));
    let by_pattern = || {
        let rest = VERSION.replace_all(text, "");
        PATTERNS.iter().find(|(pattern, _)| pattern.is_match(&rest)).map(|(_, look)| *look)
    };
    kept(text).map_or_else(by_pattern, |shape| shape.generated)
}

/// An id that a service made up, or a name qualified by its account: no two objects anywhere share it.
pub fn is_unique(text: &str) -> bool {
    static UNIQUE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?-u)^(arn:[[:alnum:]-]+:[[:alnum:]-]+:[[:alnum:]-]*:\d{12}:|(?i:/subscriptions/)|projects/|https://|[a-z-]+-[0-9a-f]{8,}$|[0-9A-Z]{13,}$|[0-9a-f]{8}(-[0-9a-f]{4}){3}-)",
        )
    });
    let by_pattern = || UNIQUE.is_match(text) && text.contains(|letter: char| letter.is_ascii_digit() || letter == '/');
    kept(text).map_or_else(by_pattern, |shape| shape.unique)
}

/// A password's hash as `crypt` writes it, which is new each time that it is made.
pub fn has_salted_hash(text: &str) -> bool {
    static SALTED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?-u)\$(2[aby]|apr1|[156y]|argon2i?d?)\$[[:graph:]]{16}"));
    SALTED.is_match(text)
}

/// An IPv4 address, or a host name made from one, as a cloud gives to each new machine.
pub fn is_host(text: &str) -> bool {
    static HOST: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?-u)^(\d{1,3}(\.\d{1,3}){3}|[[:alnum:]]+(-\d{1,3}){4}(\.[[:alnum:].-]+)?)$"));
    kept(text).map_or_else(|| HOST.is_match(text), |shape| shape.host)
}

/// The name at the end of a path or ARN, in the form in which names are compared.
pub fn last_segment(text: &str) -> String {
    if let Some(redacted) = marker::lone(text) {
        return marker::of(&Redacted { token: redacted.last_segment.unwrap_or(redacted.token), ..Redacted::default() });
    }
    let name = text.trim_end_matches(['/', '.']);
    let separators: &[char] = if name.starts_with("arn:") { &['/', ':'] } else { &['/'] };
    name.rsplit(separators).next().unwrap_or(name).trim_matches('"').to_lowercase()
}

/// Whether two texts name one object: they are equal, or one is the bare name at the end of the other.
pub fn names_same_object(a: &str, b: &str) -> bool {
    if let Some((a, b)) = marker::lone(a).zip(marker::lone(b)) {
        let ends_in = |full: &Redacted, name: &Redacted| full.shape.qualified && full.last_segment == Some(name.token);
        return a.token == b.token || ends_in(&a, &b) || ends_in(&b, &a);
    }
    let tidy = |text: &str| text.trim_end_matches('.').trim_matches('"').to_lowercase();
    let ends_in =
        |full: &str, name: &str| is_qualified(full) && !name.contains('/') && last_segment(full) == tidy(name);
    a == b || tidy(a) == tidy(b) || ends_in(a, b) || ends_in(b, a)
}

/// An ARN, URL or resource path, as opposed to a name with a slash in it such as `team/app`.
pub fn is_qualified(text: &str) -> bool {
    let starts = ["arn:", "https://", "projects/", "folders/", "organizations/", "b/"];
    let by_shape = || starts.iter().any(|start| text.starts_with(start)) || text.matches('/').count() >= 4;
    kept(text).map_or_else(by_shape, |shape| shape.qualified)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_of_a_document_is_no_time_and_hides_none() {
        for version in
            [r#"{"Version":"2012-10-17""#, r#"{"Version": "2008-10-17""#, "AWSTemplateFormatVersion: 2010-09-09"]
        {
            assert!(generated(version).is_none(), "{version}");
            assert!(generated(&format!("{version}, \"Sid\": \"2026-03-01T10:00:00Z\"")) == Some(Generated::Time));
        }
    }
}
