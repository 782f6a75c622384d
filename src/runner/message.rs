//! Terraform's own error message, without what may be a secret.

use std::sync::LazyLock;

use regex::Regex;

use crate::read::KnownSecrets;
use crate::snapshot::patterns::pattern;

const MOST_LINES: usize = 30;
const HIDDEN: &str = "(sensitive)";

/// The failures that tfflap can do something about.
#[derive(Clone, Copy, PartialEq)]
pub enum Reason {
    /// This command takes no variables in this tool or version.
    TakesNoVariables,
    /// Terragrunt passes this command on only after `run --`.
    NeedsRun,
    UnknownGlobalFlag,
    NoDefaultWorkspace,
    NoStateTable,
    NoStateBucket,
}

/// The tools have one exit status for all errors, so only their words tell them apart.
const SIGNS: &[(&str, Reason)] = &[
    ("flag provided but not defined: -var", Reason::TakesNoVariables),
    ("terragrunt run --", Reason::NeedsRun),
    ("not a valid global flag", Reason::UnknownGlobalFlag),
    ("default workspace not supported", Reason::NoDefaultWorkspace),
    ("workspace \"default\" does not exist", Reason::NoDefaultWorkspace),
    ("Invalid workspace selection", Reason::NoDefaultWorkspace),
    ("TF_WORKSPACE", Reason::NoDefaultWorkspace),
    ("pq: relation", Reason::NoStateTable),
    ("NoSuchBucket", Reason::NoStateBucket),
];

impl Reason {
    /// Where the tool's own advice does not help a user of tfflap.
    fn remedy(self) -> Option<&'static str> {
        match self {
            Self::NoStateTable => Some(
                "tfflap does not let the `pg` backend create its table. Check the connection, or run `terraform init` \
                 yourself first",
            ),
            Self::NoStateBucket => Some(
                "tfflap never creates a state bucket, nor lets Terragrunt do so. Check its name, or create it first",
            ),
            _ => None,
        }
    }
}

/// A command that did not succeed.
pub struct Failure {
    message: String,
    reasons: Vec<Reason>,
}

impl Failure {
    pub fn plain(message: String) -> Self {
        Self { message, reasons: Vec::new() }
    }

    /// `given` are the values of variables and credentials that were passed to Terraform.
    pub fn of(label: &str, output: &str, secrets: &KnownSecrets, given: &[String]) -> Self {
        let message = format!("{label} failed:\n{}", scrub(output, secrets, given));
        let plain = anstream::adapter::strip_str(output).to_string();
        // A tool wraps its messages.
        let unwrapped = plain.split_whitespace().filter(|word| *word != "│").collect::<Vec<_>>().join(" ");
        let reasons = SIGNS.iter().filter(|(sign, _)| unwrapped.contains(sign)).map(|(_, reason)| *reason).collect();
        Self { message, reasons }
    }

    pub fn is(&self, reason: Reason) -> bool {
        self.reasons.contains(&reason)
    }
}

impl From<Failure> for String {
    fn from(failure: Failure) -> Self {
        match failure.reasons.iter().find_map(|reason| reason.remedy()) {
            Some(remedy) => format!("{}\n{remedy}", failure.message),
            None => failure.message,
        }
    }
}

fn scrub(output: &str, secrets: &KnownSecrets, given: &[String]) -> String {
    // A diagnostic quotes its source line, and the values in it.
    static QUOTATION: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[│ ]*[0-9]+: |^[│ ]+(├|[a-z][^ ]* is .+$)"));
    // Terragrunt can put a time and a level before each line, which would hide a quotation.
    static LOG_PREFIX: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^[0-9:.]{12} [A-Z]+ "));
    let mut text = LOG_PREFIX.replace_all(&anstream::adapter::strip_str(output).to_string(), "").into_owned();
    for value in given.iter().filter(|value| value.len() >= 6) {
        text = text.replace(value, HIDDEN);
    }
    let lines: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty() && !QUOTATION.is_match(line)).collect();
    let start = lines.iter().position(|line| line.contains("Error")).unwrap_or(lines.len().saturating_sub(MOST_LINES));
    let hide = |line: &&str| {
        let words: Vec<_> = line.split(' ').map(|word| if secrets.covers_part(word) { HIDDEN } else { word }).collect();
        Some(words.join(" ")).filter(|line| !secrets.covers_part(line)).unwrap_or(HIDDEN.to_owned())
    };
    lines[start..].iter().take(MOST_LINES).map(hide).collect::<Vec<_>>().join("\n")
}
