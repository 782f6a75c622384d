//! `CODEOWNERS`, by GitHub's rules or GitLab's.

use std::path::Path;

use regex::Regex;

/// In the order in which the services look.
const ON_GITHUB: [&str; 4] = [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS"];

#[derive(Default)]
pub struct CodeOwners {
    /// GitHub has one. In GitLab, each names owners of its own.
    sections: Vec<Section>,
}

#[derive(Default)]
struct Section {
    name: String,
    rules: Vec<Rule>,
}

struct Rule {
    pattern: Regex,
    owners: Vec<String>,
    /// No later rule of the section gives the files an owner.
    excludes: bool,
}

impl CodeOwners {
    /// `top` is that of a repository.
    pub fn find(top: &Path) -> Result<Self, String> {
        let Some(name) = ON_GITHUB.iter().find(|name| top.join(name).is_file()) else { return Ok(Self::default()) };
        let file = top.join(name);
        let bytes = std::fs::read(&file).map_err(|error| format!("{}: cannot be read: {error}", file.display()))?;
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        let has_gitlabs_marks = name.starts_with(".gitlab")
            || top.join(".gitlab-ci.yml").is_file()
            || text.lines().any(|line| heading(line.trim()).is_some());
        Ok(Self::parse(&text, has_gitlabs_marks && !name.starts_with(".github")))
    }

    fn parse(text: &str, is_gitlabs: bool) -> Self {
        let (mut sections, mut current, mut defaults) = (vec![Section::default()], 0, Vec::new());
        for line in text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')) {
            if let Some((name, rest)) = heading(line).filter(|_| is_gitlabs) {
                current = sections.iter().position(|section| section.name == name).unwrap_or(sections.len());
                sections.extend((current == sections.len()).then(|| Section { name, rules: Vec::new() }));
                defaults = owners(rest, true);
                continue;
            }
            let ends = |(at, letter): &(usize, char)| letter.is_whitespace() && !line[..*at].ends_with('\\');
            let (glob, rest) = line.split_at(line.char_indices().find(ends).map_or(line.len(), |(at, _)| at));
            let excluded = glob.strip_prefix('!').filter(|_| is_gitlabs);
            let owners = Some(owners(rest, is_gitlabs)).filter(|own| !own.is_empty()).unwrap_or(defaults.clone());
            let pattern = pattern(excluded.unwrap_or(glob), is_gitlabs);
            sections[current].rules.extend(pattern.map(|pattern| Rule {
                pattern,
                owners,
                excludes: excluded.is_some(),
            }));
        }
        Self { sections }
    }

    /// `file` is from the top of the repository.
    pub fn of(&self, file: &str) -> Vec<&String> {
        let deciding = self.sections.iter().filter_map(|section| {
            let matching = section.rules.iter().filter(|rule| rule.pattern.is_match(file));
            matching.max_by_key(|rule| rule.excludes).filter(|rule| !rule.excludes)
        });
        deciding.flat_map(|rule| &rule.owners).collect()
    }

    pub fn all(&self) -> impl Iterator<Item = &String> {
        self.sections.iter().flat_map(|section| &section.rules).flat_map(|rule| &rule.owners)
    }
}

/// The name and the rest of `^[Name][2] @owner`.
fn heading(line: &str) -> Option<(String, &str)> {
    let (name, rest) = line.trim_start_matches('^').strip_prefix('[')?.split_once(']')?;
    (rest.is_empty() || rest.starts_with([' ', '\t', '['])).then(|| (name.to_lowercase(), rest))
}

/// GitLab has no comment after a rule, and takes the owners in what looks like one.
fn owners(text: &str, is_gitlabs: bool) -> Vec<String> {
    let words = text.split_whitespace().take_while(|word| is_gitlabs || !word.starts_with('#'));
    words.filter(|word| word.contains('@')).map(str::to_owned).collect()
}

fn pattern(glob: &str, is_gitlabs: bool) -> Option<Regex> {
    // On GitHub, as in .gitignore, a slash inside anchors it too, and a name takes in all that is below it.
    let is_anchored = glob.starts_with('/') || (!is_gitlabs && glob.trim_end_matches('/').contains('/'));
    let below = match () {
        _ if glob.ends_with('/') => ".*",
        _ if is_gitlabs || glob.ends_with("/*") => "",
        _ => "(/.*)?",
    };
    let (mut rest, mut expression) = (glob.trim_start_matches('/'), String::new());
    while let Some(letter) = rest.chars().next() {
        let (length, part) = match letter {
            _ if rest.starts_with("**/") => (3, "(.*/)?".to_owned()),
            _ if rest == "**" && !is_gitlabs => (2, ".*".to_owned()),
            '*' => (1, "[^/]*".to_owned()),
            '?' => (1, "[^/]".to_owned()),
            '[' if is_gitlabs && let Some(end) = rest.find(']') => (end + 1, rest[..=end].replacen("[!", "[^", 1)),
            '\\' if let Some(next) = rest.chars().nth(1) => (1 + next.len_utf8(), regex::escape(&next.to_string())),
            _ => (letter.len_utf8(), regex::escape(&letter.to_string())),
        };
        expression += &part;
        rest = &rest[length..];
    }
    Regex::new(&format!("^{}{expression}{below}$", if is_anchored { "" } else { "(.*/)?" })).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn owners(text: &str, is_gitlabs: bool, files: &[&str]) -> Vec<String> {
        let rules = CodeOwners::parse(text, is_gitlabs);
        files.iter().map(|file| rules.of(file).into_iter().cloned().collect::<Vec<_>>().join(" ")).collect()
    }

    #[test]
    fn on_github_the_last_rule_wins() {
        let text = "* @all\n/net @net # not @this\napps/* @app\n**/db/ a@example.com\n/net/open\nmy\\ dir/ @space";
        let files = [
            "x.tf",
            "net/a/b.tf",
            "x/net/b.tf",
            "apps/a.tf",
            "apps/a/b.tf",
            "x/apps/a.tf",
            "a/db/c/d.tf",
            "net/open/a.tf",
            "my dir/a",
        ];
        assert_eq!(
            owners(text, false, &files),
            ["@all", "@net", "@all", "@app", "@all", "@all", "a@example.com", "", "@space"]
        );
    }

    #[test]
    fn on_gitlab_each_section_has_its_say() {
        let text =
            "* @all\n^[Net][2] @net\nlive/net/\n!live/net/old/\n*.tfvars @values\n[Data]\n/db @file\n[NET]\n/x.tf @x";
        let files = ["a/live/net/b.tf", "live/net/old/a.tfvars", "live/net/a.tfvars", "db/a.tf", "x.tf"];
        assert_eq!(owners(text, true, &files), ["@all @net", "@all", "@all @values", "@all", "@all @x"]);
    }
}
