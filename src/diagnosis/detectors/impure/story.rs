//! What to say of an impure value.

use std::collections::BTreeSet;

use super::{Holder, Origin};
use crate::diagnosis::draft::Story;
use crate::diagnosis::estate::Estate;
use crate::diagnosis::finding::{Fix, Status, Verdict};
use crate::diagnosis::upstream::is_trigger;
use crate::diagnosis::wording;
use crate::snapshot::looks::{self, Generated};
use crate::snapshot::{Action, Value};

pub fn tell(estate: &Estate, holders: &[Holder], verdict: Verdict, status: Status) -> Story {
    let lead = &holders[0];
    let addresses: BTreeSet<_> = holders.iter().map(|holder| estate.address(holder.id).as_str()).collect();
    let who = if addresses.len() > 2 { format!("{} resources", addresses.len()) } else { wording::list(&addresses) };
    let attributes =
        wording::list(holders.iter().filter_map(|holder| holder.attribute.as_deref()).collect::<BTreeSet<_>>());
    let is_trigger = holders.iter().all(|holder| holder.attribute.as_deref().is_some_and(is_trigger));
    let effect = match (estate.seen(lead.id, lead.run).action(), verdict, addresses.len()) {
        (_, Verdict::Latent, _) => "will change",
        (Action::Read, ..) => "is read again",
        (Action::Replace, _, 1) => "is replaced",
        (_, _, 1) => "changes",
        _ => "change",
    };
    let mut story = Story::default();
    let (reason, why, fix) = match &lead.origin {
        Origin::Call { function, place } => (
            format!(
                "{function}() gives {} a new value each time",
                if attributes.is_empty() { "the provider's settings" } else { &attributes }
            ),
            format!(
                "{function}() at {}:{} returns something else in every run, so the stored value is never the wanted \
                 one.",
                place.file, place.line
            ),
            replacement(function).to_owned(),
        ),
        Origin::Trail(end) => {
            story.next_step = Some(wording::ask_for_the_source(
                "A plan shows neither function calls nor locals, so the line cannot be named.",
            ));
            let function = guess_function(lead);
            let call = function.map_or("an impure function".to_owned(), |name| format!("{name}() or the like"));
            (
                format!("{attributes} gets a new value each time"),
                format!("Nothing that it refers to changes, so {end} must call {call}."),
                replacement(function.unwrap_or_default()).to_owned(),
            )
        }
        Origin::Data(data) => (
            format!("{data} gives {attributes} a new value each time"),
            format!("{data} returns something else each time that it is read."),
            "Keep the value in a resource, so that it is made once, or pass it through a write-only argument."
                .to_owned(),
        ),
        Origin::Always(at, _) => {
            let advice = estate.catalog.always[*at].advice();
            let fill = |text: &str| crate::diagnosis::conflict::fill(estate, text, lead.id, &[]);
            (story.deliberate, story.catalog_entry) = (true, Some(advice.id.to_owned()));
            ("it is set to".to_owned(), fill(advice.why), fill(advice.fix))
        }
        Origin::Deferred(_) => (
            "depends_on puts it off until the apply".to_owned(),
            "Before Terraform 0.13, a data source with depends_on is never read while planning, so all that uses it \
             is unknown."
                .to_owned(),
            "Replace depends_on with a reference to an attribute of that resource, or upgrade Terraform.".to_owned(),
        ),
    };
    story.title = format!("{who} {effect} on every apply: {reason}.");
    story.why = why;
    story.fix = Fix { summary: fix, ..Fix::default() };
    if is_trigger && !story.deliberate {
        story.why.push_str(" This may be deliberate: it looks like an always-run trigger.");
        story.fix.summary = "If it need not run every time, trigger it on what it depends on, such as filesha256() of \
                             its inputs or a version. If it must, keep other resources from depending on it."
            .to_owned();
    }
    story.evidence = match holders.iter().find_map(|holder| holder.track) {
        Some(track) => vec![
            format!("The change is planned in {}.", wording::runs(track.attempts.iter().map(|attempt| attempt.run))),
            wording::proof(&track.attempts),
        ],
        None if matches!(lead.origin, Origin::Call { .. }) => {
            vec!["The plan creates it with this value, and no ignore_changes covers it.".to_owned()]
        }
        None => vec!["The plan creates it with this value.".to_owned()],
    };
    story.now = (status == Status::Resolved).then(|| format!("It has not been planned since run {}.", lead.run + 1));
    story
}

/// From what the old value looks like.
fn guess_function(holder: &Holder) -> Option<&'static str> {
    let mut look = None;
    for value in &holder.track?.last().edit.removed {
        value.each_leaf(|leaf: &Value| {
            look = look.or_else(|| {
                looks::generated(leaf.text()?)
                    .filter(|look| *look != Generated::Hash || leaf.text().is_some_and(|text| text.contains("$2")))
            })
        });
    }
    look.map(|look| match look {
        Generated::Time => "timestamp",
        Generated::Uuid => "uuid",
        Generated::Hash => "bcrypt",
    })
}

fn replacement(function: &str) -> &'static str {
    match function {
        "timestamp" | "plantimestamp" => {
            "Take the time from a resource that keeps it (the time provider has one), or pass it in as a variable when \
             you release."
        }
        "uuid" => {
            "Take the UUID from a resource that keeps it (the random provider has one), or derive it with uuidv5()."
        }
        "bcrypt" => {
            "bcrypt() salts each hash anew. Hash once and keep the result, as the random provider's bcrypt_hash does."
        }
        _ => "Make the value once and keep it in a resource, or pass it in as a variable.",
    }
}
