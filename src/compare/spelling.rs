//! Whether two values mean the same, as when an API returns what it was given in another form.

use std::net::IpAddr;

use base64::Engine;
use chrono::{DateTime, NaiveDate, NaiveDateTime};
use yaml_rust2::parser::Parser;
use yaml_rust2::{Event, Yaml, YamlLoader};

use super::sameness::{LONGEST_LIST, names, same, without};
use crate::snapshot::Value;

const LONGEST_YAML: usize = 64 << 10;
const DEEPEST_YAML: i32 = 64;

/// How two values that mean the same differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    WhiteSpace,
    LetterCase,
    /// Two secrets differ in letter case or layout.
    Redacted,
    /// A trailing dot or slash, or quotes.
    Punctuation,
    Number,
    Unit,
    Date,
    Network,
    Protocol,
    /// Hex or base64.
    Encoding,
    FullName,
    Json,
    Yaml,
    Order,
    EmptyMembers,
    /// A document gains the members that the API fills in.
    Defaults,
    /// `ALL` against a list.
    All,
}

impl Spelling {
    /// Whether people go from one form to the other on purpose. An API keeps a tag's letters as they are given.
    pub fn is_chosen_on_purpose(self, is_in_tags: bool) -> bool {
        matches!(self, Spelling::Order | Spelling::Unit | Spelling::All) || (is_in_tags && self != Spelling::Json)
    }
}

/// The way in which the two differ, if that is all.
pub fn spelling(live: &Value, desired: &Value) -> Option<Spelling> {
    match (live, desired) {
        (Value::Secret(_), _) | (_, Value::Secret(_)) => of_redacted(live, desired),
        (Value::List(_), _) | (_, Value::List(_)) => of_lists(live.elements(), desired.elements()),
        (Value::Map(_), Value::Map(_)) => {
            let pairs = names(live, desired).into_iter().map(|name| (live.get(name), desired.get(name)));
            let mut ways =
                pairs.filter(|(live, desired)| !same(live, desired)).map(|(live, desired)| spelling(live, desired));
            ways.try_fold(Spelling::EmptyMembers, |_, way| way)
        }
        _ => match (live.embedded_json(), desired.embedded_json()) {
            (Some(live), Some(desired)) => {
                let [live, desired] = [live, desired].map(|document| with_plain_principals(&document));
                (same(&live, &desired) || spelling(&live, &desired).is_some()).then_some(Spelling::Json)
            }
            _ => of_texts(live.scalar_text()?, desired.scalar_text()?).or_else(|| of_redacted(live, desired)),
        },
    }
}

/// In an access policy, an account's number stands for its root, and a grant to `*` is one to every account.
fn with_plain_principals(policy: &Value) -> Value {
    let account = &mut |leaf: &Value| {
        let number = leaf.text()?.strip_prefix("arn:")?.strip_suffix(":root")?.rsplit(':').next()?;
        Some(Value::Text(number.into()))
    };
    let mut plain = |statement: &Value| {
        let principal = match statement.get("Principal") {
            everyone if everyone.text() == Some("*") && statement.get("Effect").text() == Some("Allow") => {
                Value::map([("AWS".into(), everyone.clone())])
            }
            other => other.map_leaves(account, &|_| None).unwrap_or_else(|| other.clone()),
        };
        Value::map([("Principal".into(), principal)].into_iter().chain(statement.entries().iter().cloned()))
    };
    match policy.get("Statement").elements() {
        statements @ [Value::Map(_), ..] => {
            let statements = Value::List(statements.iter().map(&mut plain).collect());
            Value::map([("Statement".into(), statements)].into_iter().chain(policy.entries().iter().cloned()))
        }
        _ => policy.clone(),
    }
}

fn of_redacted(live: &Value, desired: &Value) -> Option<Spelling> {
    (live.redacted()?.token == desired.redacted()?.token).then_some(Spelling::Redacted)
}

fn of_lists(live: &[Value], desired: &[Value]) -> Option<Spelling> {
    if let [only] = desired
        && live.len() > 1
        && only.text().is_some_and(|text| matches!(&*text.to_uppercase(), "ALL" | "ALL PRIVILEGES" | "ALL_PRIVILEGES"))
    {
        return Some(Spelling::All);
    }
    let (extra, mut missing) = (without(live, desired), without(desired, live));
    if extra.len() != missing.len() || extra.len() > LONGEST_LIST {
        return None;
    }
    let is_in_order = live.iter().zip(desired).all(|(live, desired)| same(live, desired));
    extra.into_iter().try_fold(if is_in_order { Spelling::EmptyMembers } else { Spelling::Order }, |_, live| {
        let (at, way) = missing.iter().enumerate().find_map(|(at, desired)| Some((at, spelling(live, desired)?)))?;
        missing.swap_remove(at);
        Some(way)
    })
}

fn of_texts(live: &str, desired: &str) -> Option<Spelling> {
    fn agree<T: PartialEq>(a: &str, b: &str, read: impl Fn(&str) -> Option<T>) -> bool {
        read(a).is_some_and(|meaning| Some(meaning) == read(b))
    }
    let (a, b) = (live.trim(), desired.trim());
    // DNS writes the star of a wildcard in octal.
    let bare = |text: &str| {
        Some(
            text.replace("\\052", "*")
                .trim_end_matches(['.', '/'])
                .trim_matches('"')
                .replace("\".\"", ".")
                .to_lowercase(),
        )
    };
    let words = |text: &str| Some(text.split_whitespace().collect::<Vec<_>>().join(" "));
    Some(match () {
        _ if a.is_empty() || b.is_empty() => return None,
        _ if live == desired && number(a).is_some() => Spelling::Number,
        _ if agree(a, b, words) => Spelling::WhiteSpace,
        _ if a.to_lowercase() == b.to_lowercase() => Spelling::LetterCase,
        _ if agree(a, b, bare) => Spelling::Punctuation,
        _ if agree(a, b, number) => Spelling::Number,
        _ if agree(a, b, seconds) || agree(a, b, quantity) => Spelling::Unit,
        _ if agree(a, b, moment) => Spelling::Date,
        _ if agree(a, b, network) => Spelling::Network,
        _ if agree(a, b, |text| Some(protocol(text).to_lowercase())) => Spelling::Protocol,
        _ if agree(a, b, hash_bytes) => Spelling::Encoding,
        _ if is_full_form(a, b) || is_full_form(b, a) => Spelling::FullName,
        _ if a.contains('\n') || b.contains('\n') => {
            let (live, desired) = (yaml(a)?, yaml(b)?);
            return same(&live, &desired).then_some(Spelling::Yaml);
        }
        _ => return None,
    })
}

/// The name of an IP protocol given by number; any other text as it is.
pub fn protocol(text: &str) -> &str {
    match text {
        "6" => "tcp",
        "17" => "udp",
        "1" => "icmp",
        "58" => "icmpv6",
        "-1" => "all",
        other => other,
    }
}

/// `2` and `2.0`, but not the versions `1.1` and `1.10`.
fn number(text: &str) -> Option<i128> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    fraction.chars().all(|digit| digit == '0').then(|| whole.parse().ok())?
}

/// `86400`, `24h`, `24h0m0s` and `PT24H`.
fn seconds(text: &str) -> Option<u128> {
    // Before the `T` of ISO 8601, an `M` is a month.
    let from_iso = |iso: &str| {
        let (date, time) = iso.split_once('T').unwrap_or((iso, ""));
        date.replace('M', "months").to_lowercase() + &time.to_lowercase()
    };
    let plain = text.strip_prefix('P').map_or(text.to_owned(), from_iso);
    match plain.parse::<u128>() {
        Ok(seconds) => seconds.checked_mul(1000),
        Err(_) => humantime::parse_duration(&plain).ok().map(|duration| duration.as_millis()),
    }
}

/// `1Gi` and `1024Mi`, `0.5` and `500m`, in thousandths.
fn quantity(text: &str) -> Option<u128> {
    let (amount, unit) = text.split_at(text.find(|letter: char| letter.is_alphabetic()).unwrap_or(text.len()));
    let factor = match unit.trim_end_matches('B') {
        "m" => 0.001,
        // `1.1` and `1.10` may be versions.
        "" if amount.contains('.') && amount.ends_with('0') => return None,
        "" => 1.0,
        "k" | "K" => 1e3,
        "M" => 1e6,
        "G" => 1e9,
        "Ki" => 1024.0,
        "Mi" => 1024f64.powi(2),
        "Gi" => 1024f64.powi(3),
        "Ti" => 1024f64.powi(4),
        _ => return None,
    };
    let thousandths = amount.trim().parse::<f64>().ok()? * factor * 1000.0;
    ((1.0..1e18).contains(&thousandths) && (thousandths - thousandths.round()).abs() < 1e-6)
        .then(|| thousandths.round() as u128)
}

/// Seconds since 1970. A time without a zone is taken as UTC.
pub fn moment(text: &str) -> Option<i64> {
    let text = text.trim_end_matches(" UTC").replacen(' ', "T", 1);
    let zoned = DateTime::parse_from_str(&text, "%Y-%m-%dT%H:%M:%S%.f%#z").map(|time| time.naive_utc());
    let plain = |_| {
        text.parse::<NaiveDateTime>()
            .or_else(|_| NaiveDateTime::parse_from_str(text.trim_end_matches('Z'), "%Y-%m-%dT%H:%M"))
    };
    let time = zoned.or_else(plain).or_else(|_| text.parse::<NaiveDate>().map(NaiveDateTime::from));
    Some(time.ok()?.and_utc().timestamp())
}

/// An address with its prefix length.
pub fn network(text: &str) -> Option<(IpAddr, u8)> {
    let (address, length) = text.split_once('/').map_or((text, None), |(address, length)| (address, Some(length)));
    let address: IpAddr = address.parse().ok()?;
    Some((address, length.map_or(Some(if address.is_ipv4() { 32 } else { 128 }), |length| length.parse().ok())?))
}

fn hash_bytes(text: &str) -> Option<Vec<u8>> {
    let bytes = hex::decode(text).ok().or_else(|| base64::engine::general_purpose::STANDARD.decode(text).ok());
    bytes.filter(|bytes| bytes.len() >= 16)
}

/// An ARN, URL or resource path that ends in the short name. `registry/app` and `app` are different images.
fn is_full_form(full: &str, short: &str) -> bool {
    let is_qualified = full.starts_with("arn:") || full.contains("://") || full.matches('/').count() >= 3;
    is_qualified
        && short.len() >= 3
        && full.strip_suffix(short.trim_start_matches('/')).is_some_and(|start| start.ends_with(['/', ':']))
}

fn yaml(text: &str) -> Option<Value> {
    fn convert(node: &Yaml) -> Option<Value> {
        Some(match node {
            Yaml::Array(elements) => Value::List(elements.iter().map(convert).collect::<Option<_>>()?),
            Yaml::Hash(entries) => {
                let entry = |(key, value)| Some((convert(key)?.scalar_text()?.into(), convert(value)?));
                Value::map(entries.iter().map(entry).collect::<Option<Vec<_>>>()?)
            }
            Yaml::String(text) | Yaml::Real(text) => Value::Text(text.as_str().into()),
            Yaml::Integer(number) => Value::Number(number.to_string().into()),
            Yaml::Boolean(flag) => Value::Bool(*flag),
            _ => Value::Null,
        })
    }
    let documents = is_bounded_yaml(text).then(|| YamlLoader::load_from_str(text).ok())??;
    let all_maps = !documents.is_empty() && documents.iter().all(Yaml::is_hash);
    all_maps.then(|| documents.iter().map(convert).collect::<Option<_>>().map(Value::List))?
}

/// An alias can expand without bound, and the loader recurses on each level of nesting. The parser does neither.
pub fn is_bounded_yaml(text: &str) -> bool {
    let (mut parser, mut depth) = (Parser::new_from_str(text), 0);
    while depth <= DEEPEST_YAML && text.len() <= LONGEST_YAML {
        match parser.next_token() {
            Ok((Event::StreamEnd, _)) => return true,
            Ok((Event::SequenceStart(..) | Event::MappingStart(..), _)) => depth += 1,
            Ok((Event::SequenceEnd | Event::MappingEnd, _)) => depth -= 1,
            Ok((Event::Alias(_), _)) | Err(_) => break,
            Ok(_) => {}
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    fn means_the_same(a: &str, b: &str) -> bool {
        spelling(&Value::Text(a.into()), &Value::Text(b.into())).is_some()
    }

    #[test]
    fn other_forms_of_one_value_are_recognised() {
        for (a, b) in [
            ("UTF8", "utf8"),
            ("key \n", "key"),
            ("example.com.", "example.com"),
            ("2.0", "2"),
            ("86400", "24h"),
            ("24h0m0s", "PT24H"),
            ("1Gi", "1024Mi"),
            ("500m", "0.5"),
            ("2031-01-01 00:00:00+00", "2031-01-01"),
            ("2031-01-01T01:00:00+01:00", "2031-01-01T00:00:00Z"),
            ("10.0.0.1/32", "10.0.0.1"),
            ("6", "tcp"),
            ("arn:aws:kms:us-east-1:1:key/abc-123", "abc-123"),
            ("00112233445566778899aabbccddeeff", "ABEiM0RVZneImaq7zN3u/w=="),
            (r#"{"b": ["x"], "a": 1, "c": []}"#, r#"{"a":1,"b":"x"}"#),
            ("a: 1\nb: [x]\n", "b:\n- x\na: 1\n"),
        ] {
            assert!(means_the_same(a, b), "{a} and {b}");
        }
    }

    #[test]
    fn real_changes_that_look_alike_are_not() {
        for (a, b) in [
            ("1.1", "1.10"),
            ("24h", "25h"),
            ("2031-01-01", "2031-01-02"),
            ("10.0.0.0/16", "10.0.0.0/24"),
            ("registry/app", "app"),
            ("arn:aws:iam::1:role/old-api", "api"),
            (r#"{"a":1}"#, r#"{"a":2}"#),
            ("a: 1\nb: 2\n", "a: 2\nb: 1\n"),
            ("9007199254740993123", "9007199254740993124"),
            ("", "x"),
        ] {
            assert!(!means_the_same(a, b), "{a} and {b}");
        }
    }
}
