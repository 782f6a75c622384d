//! The versions that `init` and `version` print.

use std::collections::BTreeMap;

/// So that a log of any length needs little memory.
const MOST_PROVIDERS: usize = 200;
const LONGEST_WORD: usize = 40;

#[derive(Default)]
pub struct Versions {
    pub tool: Option<String>,
    pub providers: BTreeMap<String, String>,
}

impl Versions {
    pub fn take(&mut self, line: &str) {
        let of_providers = ["- Installed ", "- Using previously-installed ", "- Using ", "+ provider "];
        if let Some(rest) = line.strip_prefix("Terraform v").or(line.strip_prefix("OpenTofu v")) {
            self.tool = version(rest).or(self.tool.take());
        } else if let Some(rest) = of_providers.iter().find_map(|start| line.strip_prefix(start)) {
            self.add(rest.split_once(" v"));
        } else if let Some(rest) = line.strip_prefix("- Downloading plugin for provider ") {
            self.add(rest.split_once(") "));
        }
    }

    fn add(&mut self, found: Option<(&str, &str)>) {
        let Some((address, rest)) = found.filter(|_| self.providers.len() < MOST_PROVIDERS) else { return };
        let name = address.rsplit_once('/').map(|(_, name)| name).filter(|name| is_plain(name));
        self.providers.extend(name.map(str::to_owned).zip(version(rest)));
    }
}

fn is_plain(word: &str) -> bool {
    word.len() <= LONGEST_WORD && word.chars().all(|letter| letter.is_ascii_alphanumeric() || ".-+".contains(letter))
}

fn version(text: &str) -> Option<String> {
    let word = text.split_whitespace().next()?.trim_end_matches('.');
    (is_plain(word) && word.starts_with(|first: char| first.is_ascii_digit()) && word.contains('.'))
        .then(|| word.to_owned())
}
