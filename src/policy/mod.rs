//! Evaluates Rego against a plan and its findings, by conftest's conventions.

mod legacy;
mod redaction;

use std::path::{Path, PathBuf};

use regorus::Engine;
use serde::Serialize;
use serde_json::{Value as Json, json};
use walkdir::WalkDir;

use crate::read::KnownSecrets;
use crate::report::finding::Finding;

pub struct Policies(Engine);

/// What to evaluate: the `deny`, `violation` and `warn` rules of packages, and boolean rules.
pub struct Questions {
    pub namespaces: Vec<String>,
    pub queries: Vec<String>,
}

#[derive(Serialize)]
pub struct Answer {
    pub workspace: String,
    pub rule: String,
    pub level: Level,
    pub message: String,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Deny,
    Warn,
}

impl Policies {
    /// Each path is a `.rego` file or a directory of them. Their tests are left out.
    pub fn load(paths: &[PathBuf]) -> Result<Self, String> {
        let mut engine = Engine::new();
        // As in OPA, a built-in that fails gives undefined. What a policy prints may be a secret, so it is dropped.
        engine.set_strict_builtin_errors(false);
        engine.set_gather_prints(true);
        legacy::add(&mut engine)?;
        for path in paths {
            let entries = WalkDir::new(path)
                .follow_links(true)
                .sort_by_file_name()
                .into_iter()
                .collect::<Result<Vec<_>, _>>()
                .map_err(|error| error.to_string())?;
            let is_policy =
                |name: &str| name.ends_with(".rego") && !name.ends_with("_test.rego") && !name.starts_with('.');
            let files: Vec<_> =
                entries.iter().filter(|entry| is_policy(&entry.file_name().to_string_lossy())).collect();
            if files.is_empty() {
                return Err(format!("{}: holds no .rego file", path.display()));
            }
            files.iter().try_for_each(|file| add(&mut engine, file.path()))?;
        }
        Ok(Self(engine))
    }

    pub fn packages(&self) -> Vec<String> {
        let mut names: Vec<_> = self
            .0
            .get_packages()
            .unwrap_or_default()
            .iter()
            .map(|name| name.trim_start_matches("data.").to_owned())
            .collect();
        names.sort();
        names.dedup();
        names
    }

    /// `plan` is in clear text, so whatever comes back is redacted.
    pub fn ask(
        &self,
        questions: &Questions,
        workspace: &str,
        plan: &Json,
        findings: &[&Finding],
        secrets: &KnownSecrets,
    ) -> Result<Vec<Answer>, String> {
        let redaction = redaction::Redaction::new(plan, secrets);
        let failed = |error: &dyn std::fmt::Display| redaction.apply(&located(&error.to_string()).1);
        let mut engine = self.0.clone();
        engine.set_input_json(&plan.to_string()).map_err(|error| failed(&error))?;
        engine
            .add_data_json(&json!({"tfflap": {"workspace": workspace, "findings": findings}}).to_string())
            .map_err(|error| failed(&error))?;
        let mut evaluate = |query: &str| -> Result<Json, String> {
            let results = engine.eval_query(query.to_owned(), false).map_err(|error| failed(&error))?;
            let value = results
                .result
                .first()
                .and_then(|result| result.expressions.first())
                .and_then(|expression| expression.value.to_json_str().ok());
            Ok(value.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default())
        };
        let mut answers = Vec::new();
        let mut answer = |rule: String, level, message: &str| {
            answers.push(Answer { workspace: workspace.to_owned(), rule, level, message: redaction.apply(message) })
        };
        for namespace in &questions.namespaces {
            let package = evaluate(&format!("data.{namespace}"))?;
            let excepted: Vec<_> = package["exception"]
                .as_array()
                .into_iter()
                .flatten()
                .flat_map(|names| names.as_array().into_iter().flatten())
                .collect();
            for (rule, value) in package.as_object().into_iter().flatten() {
                let (word, name) = rule.split_once('_').unwrap_or((rule, ""));
                let level = match word {
                    "deny" | "violation" if !excepted.contains(&&json!(name)) => Level::Deny,
                    "warn" => Level::Warn,
                    _ => continue,
                };
                messages(value).iter().for_each(|message| answer(format!("{namespace}.{rule}"), level, message));
            }
        }
        for query in &questions.queries {
            match evaluate(query)? {
                Json::Bool(true) => {}
                Json::Bool(false) => answer(query.clone(), Level::Deny, "is false"),
                Json::Null => answer(query.clone(), Level::Deny, "is undefined"),
                _ => return Err(format!("{query} is not a boolean rule. For a set of messages, use --namespace")),
            }
        }
        Ok(answers)
    }
}

/// A file may be in Rego v1 or in v0. If it is neither, the reading that got further is the one reported.
fn add(engine: &mut Engine, path: &Path) -> Result<(), String> {
    let bytes = std::fs::read(path).map_err(|error| format!("{}: cannot be read: {error}", path.display()))?;
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let mut parse = |is_v0| {
        engine.set_rego_v0(is_v0);
        engine
            .add_policy(path.display().to_string(), text.to_string())
            .map(drop)
            .map_err(|error| located(&error.to_string()))
    };
    parse(false).or_else(|as_v1| parse(true).map_err(|as_v0| if as_v0.0 > as_v1.0 { as_v0.1 } else { as_v1.1 }))
}

/// regorus draws an error over several lines. This gives its line number, and `FILE:LINE:COLUMN: MESSAGE`.
fn located(error: &str) -> (usize, String) {
    let lines = || error.lines().map(str::trim);
    let place = lines().filter_map(|line| line.strip_prefix("--> ")).next_back();
    let message = lines().rev().find_map(|line| line.strip_prefix("error: ")).unwrap_or(error.trim());
    let line = place.and_then(|place| place.rsplit(':').nth(1)?.parse().ok()).unwrap_or(0);
    (line, place.map_or(message.to_owned(), |place| format!("{place}: {message}")))
}

fn messages(value: &Json) -> Vec<String> {
    let text = |each: &Json| each.as_str().or(each["msg"].as_str()).map_or_else(|| each.to_string(), str::to_owned);
    match value {
        Json::Array(each) => each.iter().map(text).collect(),
        Json::Object(members) if !members.contains_key("msg") => members.keys().cloned().collect(),
        Json::Bool(false) | Json::Null => Vec::new(),
        Json::Bool(true) => vec!["is true".to_owned()],
        one => vec![text(one)],
    }
}
