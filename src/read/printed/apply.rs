//! What the lines of a printed apply say was done.

use std::collections::BTreeMap;
use std::sync::Arc;

use chrono::{DateTime, Utc};

use super::plan::split_address;
use crate::read::log::says_it_exists;
use crate::snapshot::{Action, Address, ApplyLog, Change, Name, Outcome, Value};

/// A line about one instance, such as `ADDRESS: Creation complete after 1s [id=ID]`.
pub struct Event<'a> {
    pub address: &'a str,
    pub kind: Kind,
    pub id: Option<&'a str>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Refreshed,
    Started(Action),
    Completed,
}

pub fn event(line: &str) -> Option<Event<'_>> {
    let (address, rest) = split_address(line.trim_start());
    let words = rest.strip_prefix(": ")?;
    let kind = match words.split_once(' ').unwrap_or((words, "")) {
        ("Refreshing", rest) if rest.starts_with("state...") => Kind::Refreshed,
        ("Read", rest) if rest.starts_with("complete") => Kind::Refreshed,
        ("Creating...", _) => Kind::Started(Action::Create),
        ("Modifying...", _) => Kind::Started(Action::Update),
        ("Destroying...", _) => Kind::Started(Action::Delete),
        ("Creation" | "Modifications" | "Destruction", rest) if rest.starts_with("complete") => Kind::Completed,
        _ => return None,
    };
    let id = words.split_once('[').and_then(|(_, rest)| rest.strip_prefix("id=")?.trim_end().strip_suffix(']'));
    Some(Event { address, kind, id })
}

/// A message without the bar that Terraform draws beside it, which another code page turns into other letters.
pub fn without_frame(line: &str) -> &str {
    line.trim_start_matches(|letter: char| letter == ' ' || !letter.is_ascii())
}

/// An object of which only the id is known.
pub fn known_by(id: Option<&str>) -> Value {
    let id = id.map(|id| (Name::from("id"), Value::Text(id.into())));
    Value::map(id.into_iter().chain([(Value::HIDDEN.into(), Value::Hidden)]))
}

#[derive(Default)]
pub struct Apply {
    pub time: Option<DateTime<Utc>>,
    instances: BTreeMap<String, Progress>,
    /// The error that is being printed says that something exists already.
    is_duplicate: Option<bool>,
}

struct Progress {
    action: Action,
    id: Option<String>,
    outcome: Option<Outcome>,
}

impl Apply {
    pub fn starting(time: Option<DateTime<Utc>>) -> Self {
        Self { time, ..Self::default() }
    }

    pub fn take(&mut self, event: &Event) {
        match (event.kind, self.instances.get_mut(event.address)) {
            (Kind::Started(_), Some(progress)) => (progress.action, progress.outcome) = (Action::Replace, None),
            (Kind::Completed, Some(progress)) => progress.outcome = Some(Outcome::Completed),
            (Kind::Started(action), None) => {
                let progress = Progress { action, id: event.id.map(str::to_owned), outcome: None };
                self.instances.insert(event.address.to_owned(), progress);
            }
            _ => {}
        }
    }

    pub fn has_failed(&self) -> bool {
        self.is_duplicate.is_some()
    }

    /// Any other line. An error names its instance after its message, or in old versions not at all.
    pub fn take_other(&mut self, line: &str) {
        let line = without_frame(line);
        if line.starts_with("Error: ") {
            self.is_duplicate = Some(false);
        }
        let Some(is_duplicate) = &mut self.is_duplicate else { return };
        *is_duplicate |= says_it_exists(line);
        let named =
            line.strip_prefix("with ").and_then(|rest| self.instances.get_mut(rest.trim_end().strip_suffix(',')?));
        if let Some(progress) = named.filter(|progress| progress.outcome.is_none()) {
            progress.outcome = Some(if *is_duplicate { Outcome::AlreadyExists } else { Outcome::Failed });
        }
    }

    /// What was started and has no end in a log without an error was cut off, and is left out.
    pub fn log(&self) -> ApplyLog {
        let unnamed =
            self.is_duplicate.map(|is_duplicate| if is_duplicate { Outcome::AlreadyExists } else { Outcome::Failed });
        let outcome = |(address, progress): (&String, &Progress)| {
            Some((Address::parse(address)?.to_string(), progress.outcome.or(unnamed)?))
        };
        ApplyLog { outcomes: self.instances.iter().filter_map(outcome).collect() }
    }

    /// Before 0.14, `apply -auto-approve` printed no plan. What it changed in an object is then not known.
    pub fn changes(&self) -> Vec<Arc<Change>> {
        let change = |(address, progress): (&String, &Progress)| {
            let (address, known) = (Arc::new(Address::parse(address)?), known_by(progress.id.as_deref()));
            let new = Value::map([("id".into(), Value::Unknown), (Value::HIDDEN.into(), Value::Hidden)]);
            Some(Arc::new(match progress.action {
                Action::Create => Change { after: new, ..Change::new(address, Action::Create) },
                Action::Delete => Change { before: known, ..Change::new(address, Action::Delete) },
                _ => Change { before: known.clone(), after: known, ..Change::new(address, Action::Other) },
            }))
        };
        self.instances.iter().filter_map(change).collect()
    }
}
