//! The lines that say whose a finding is, what it has cost, who writes and what began it. Every format has the same.

use super::finding::{Cause, Finding};
use super::wording::{count, list};
use crate::advice::Access;
use crate::writers::{Basis, Writer};

const MOST_BLAMED: usize = 4;
const MINUTE: &str = "%Y-%m-%d %H:%M";

impl Finding {
    /// In a conflict between teams, it says which side is whose.
    pub fn owners_line(&self) -> Option<String> {
        let mut sides: Vec<_> = self.roots.iter().collect();
        sides.dedup_by_key(|root| &root.owners);
        let side = |root: &&super::finding::Subject| {
            let owners = if root.owners.is_empty() { "nobody".to_owned() } else { root.owners.join(" ") };
            format!("{owners} ({})", root.address)
        };
        (!self.owners.is_empty())
            .then(|| if sides.len() > 1 { list(sides.iter().map(side)) } else { self.owners.join(" ") })
    }

    pub fn cost_line(&self) -> Option<String> {
        let cost = self.cost;
        let parts = [
            cost.access.map(|access| {
                if access == Access::Lost { "access was lost" } else { "access may be opened" }.to_owned()
            }),
            (cost.replacements > 0).then(|| format!("replaced or recreated {}", count(cost.replacements, "time"))),
            (cost.applies > 0).then(|| format!("in {}", count(cost.applies, "apply").replace("ys", "ies"))),
        ];
        Some(parts.into_iter().flatten().collect::<Vec<_>>().join(", ").replace(", in ", " in "))
            .map(|line| if line.starts_with("in ") { format!("needless changes {line}") } else { line })
            .filter(|line| !line.is_empty() && self.verdict.is_alarm())
    }

    pub fn writer_lines(&self) -> Vec<String> {
        let declared = self.declared_writers.iter().map(|each| format!("{} is declared to change it.", each.address));
        let logged = self.audit_trail.as_ref().and_then(|trail| trail.events).filter(|_| self.writers.is_empty());
        let silence = logged.map(|events| match events {
            0 => "The audit log has no write to this object, so it may not cover it.".to_owned(),
            _ => format!(
                "The audit log has {} to this object, and none by another that explains it.",
                count(events, "write")
            ),
        });
        self.writers.iter().map(writer).chain(declared).chain(silence).collect()
    }

    /// Where to look, and the command if there is one, while no log has said who writes.
    pub fn search(&self) -> Option<(String, Option<&str>)> {
        let trail = self.audit_trail.as_ref().filter(|_| self.writers.is_empty())?;
        let object =
            trail.object.as_ref().filter(|_| self.cause == Cause::ExternalWriter || trail.command.is_some())?;
        let window = trail.from.zip(trail.until).map(|(from, until)| {
            match [from, until].map(|time| time.format(MINUTE).to_string()) {
                [from, until] if from == until => format!(" at about {from} UTC"),
                [from, until] => format!(" from {from} to {until} UTC"),
            }
        });
        let next = if trail.command.is_some() { " Save what this prints, and pass it as --audit-log:" } else { "" };
        Some((format!("Look for writes to {object}{}.{next}", window.unwrap_or_default()), trail.command.as_deref()))
    }

    pub fn blame_lines(&self, with_workspace: bool) -> Vec<String> {
        let all = self.began.iter().flat_map(|origin| &origin.blame).take(MOST_BLAMED);
        let place = |workspace: &str| if with_workspace { format!("{workspace}: ") } else { String::new() };
        all.map(|each| {
            format!("{}{}:{} was last changed by {}", place(&each.workspace), each.file, each.line, each.commit.line())
        })
        .collect()
    }
}

fn writer(writer: &Writer) -> String {
    let Writer { actor, call, explains, returns, .. } = writer;
    let latest = writer.times.last().map(|time| format!(", last at {} UTC", time.format(MINUTE))).unwrap_or_default();
    let doubt = match writer.basis {
        Basis::Value => "",
        Basis::Attribute => " It wrote the attribute, but the log does not show this value.",
        Basis::Object => " The log does not show what it wrote.",
    };
    let run = if writer.is_terraform {
        " It is another Terraform run: a workspace or pipeline that tfflap was not given."
    } else {
        ""
    };
    format!("{actor} explains {explains} of {} ({call}{latest}).{doubt}{run}", count(*returns, "return"))
}
