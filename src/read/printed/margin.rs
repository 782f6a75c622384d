//! What a service puts in front of each line, found from where Terraform's own sentences start.

use std::sync::LazyLock;

use regex::Regex;

use crate::snapshot::patterns::pattern;

/// One for each step or container of a log.
const MOST_MARGINS: usize = 16;
const LONGEST_MARGIN: usize = 400;

static SENTENCE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?-u)(Terraform|OpenTofu) (will perform the following actions:|used the selected providers to generate)",
        r"|No changes\. (Your infrastructure|Infrastructure is)|Note: Objects have changed outside of",
        r"|Initializing (the backend|provider plugins)|Apply complete! Resources:",
        r"|  # [[:graph:]]+ (will be (updated|created|destroyed|read)|must be replaced)",
        r"|: (Refreshing state|Reading|Creating|Modifying|Destroying)\.\.\.",
    ))
});
static ADDRESS_AT_END: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(module\.[[:word:]-]+(\[[^\]]*\])?\.)*(data\.)?[[:alpha:]][[:word:]-]*\.[[:word:]-]+(\[.*\])?( \(deposed object [[:word:]]+\))?$"#,
    )
});
static TIME: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)"));

/// The latest first.
#[derive(Default)]
pub struct Margins(Vec<String>);

impl Margins {
    /// The line without its margin. `stamp` gets the time in a margin before one of Terraform's sentences.
    pub fn strip<'a>(&mut self, line: &'a str, stamp: &mut String) -> &'a str {
        let known = self.0.iter().filter_map(|margin| after(margin, line)).min_by_key(|rest| rest.len());
        let rest = known.unwrap_or(line);
        let Some(start) = sentence_in(rest).map(|at| at + line.len() - rest.len()) else { return rest };
        let margin = &line[..start];
        if !margin.is_empty()
            && let Some(time) = TIME.captures(margin)
        {
            *stamp = format!("{}T{}Z", &time[1], &time[2]);
        }
        if rest[..start - (line.len() - rest.len())].trim().is_empty() || margin.len() > LONGEST_MARGIN {
            return rest;
        }
        self.0.insert(0, margin.to_owned());
        self.0.truncate(MOST_MARGINS);
        &line[start..]
    }
}

/// Where a sentence starts. A value in a plan may quote one, and is indented or has a sign.
fn sentence_in(line: &str) -> Option<usize> {
    let body = line.trim_start();
    let is_indented = line.len() - body.len() > 1 && !body.starts_with(|first: char| first.is_ascii_digit());
    if is_indented || ["+ ", "- ", "~ ", "! ", "│"].iter().any(|sign| body.starts_with(sign)) {
        return None;
    }
    let found = SENTENCE.find(line)?;
    let before = &line[..found.start()];
    match found.as_str().starts_with(':') {
        true if !before.contains([' ', '\t', '|', ':', '=', '>']) && before.starts_with(char::is_alphabetic) => Some(0),
        true => Some(ADDRESS_AT_END.find(before)?.start()),
        false => Some(found.start()),
    }
}

/// Any number, with its padding, stands for any other. An empty line may have lost the margin's last spaces.
fn after<'a>(mut margin: &str, mut line: &'a str) -> Option<&'a str> {
    fn past_number(text: &str) -> Option<&str> {
        let digits = text.trim_start_matches(' ');
        Some(digits.trim_start_matches(|letter: char| letter.is_ascii_digit())).filter(|rest| rest.len() < digits.len())
    }
    while let Some(letter) = margin.chars().next() {
        (margin, line) = match past_number(margin) {
            Some(rest) => (rest, past_number(line)?),
            None if line.is_empty() && margin.trim().is_empty() => break,
            None => (&margin[letter.len_utf8()..], line.strip_prefix(letter)?),
        };
    }
    Some(line)
}
