//! A workspace with states and no plans. A state shows what changed and never why, so all is only `possible`.

use foldhash::HashSet;

use crate::diagnosis::diff::{self, Edit, fingerprint};
use crate::diagnosis::draft::{Draft, Drafts, Story};
use crate::diagnosis::estate::{Estate, Id};
use crate::diagnosis::finding::{Cause, Confidence, Fix, NextStep, Status, Verdict};
use crate::diagnosis::wording;
use crate::snapshot::{Value, looks};

/// From one state to the next.
struct Move {
    run: usize,
    edits: Vec<Edit>,
    returns: bool,
    appears: bool,
}

pub fn detect(estate: &Estate, drafts: &mut Drafts) {
    let without_plans = |id: &Id| estate.history(id.workspace).plans().nth(1).is_none();
    for id in estate
        .ids()
        .filter(|id| estate.instance(*id).sightings().nth(2).is_some() && estate.address(*id).managed)
        .filter(without_plans)
    {
        let moves = moves(estate, id);
        let renewals: Vec<_> = moves
            .iter()
            .filter(|each| {
                each.edits.iter().any(is_made_up)
                    && each.edits.iter().all(|edit| is_made_up(edit) || edit.added.iter().any(Value::has_secret))
            })
            .collect();
        let returns: Vec<_> = moves.iter().rev().take_while(|each| each.returns).collect();
        let address = estate.address(id);
        let (verdict, shown, title) = match () {
            _ if drafts.is_alarmed(id) => continue,
            _ if returns.len() >= 3 => {
                (Verdict::FlipFlop, returns, format!("{address} keeps going back to what it was before."))
            }
            _ if renewals.len() >= 2 && moves.iter().filter(|each| !each.appears).count() <= renewals.len() + 1 => (
                Verdict::Perpetual,
                renewals,
                format!("{address} keeps getting a new id or time, while nothing else about it changes."),
            ),
            _ => continue,
        };
        let last_run = shown.iter().map(|each| each.run).max().unwrap_or_default();
        let longest_pause = shown.windows(2).map(|pair| pair[0].run.abs_diff(pair[1].run)).max().unwrap_or_default();
        let stopped = estate.history(id.workspace).runs.len() > last_run + longest_pause + 2;
        let mut draft = Draft::new(
            verdict,
            Cause::Unknown,
            Confidence::Possible,
            if stopped { Status::Resolved } else { Status::Active },
        );
        let edits = || shown.iter().flat_map(|each| &each.edits);
        draft.part(id).runs.extend(shown.iter().map(|each| each.run));
        draft.part(id).attributes.extend(edits().filter_map(Edit::attribute).cloned());
        draft.values.extend(edits().take(2).map(|edit| wording::value_change(address, edit)));
        draft.story = Story {
            title,
            evidence: vec![format!(
                "The state differs in this way in {}.",
                wording::runs(draft.parts[&id].runs.iter().copied())
            )],
            why: "States alone do not show whether an apply, a rival or something outside does this.".to_owned(),
            fix: Fix {
                summary: "Keep the plans too, and analyse them with these states.".to_owned(),
                ..Fix::default()
            },
            next_step: Some(NextStep {
                doubt: "Two or three plans, each made after an apply, would name the cause.".to_owned(),
                command: "terraform plan -out=plan.bin && terraform show -json plan.bin".to_owned(),
            }),
            ..Story::default()
        };
        drafts.push(draft);
    }
}

fn moves(estate: &Estate, id: Id) -> Vec<Move> {
    let runs = estate.history(id.workspace).runs.iter().enumerate().filter(|(_, run)| run.has_state);
    let states =
        runs.map(|(run, _)| (run, estate.seen(id, run).state.as_ref().map_or(&Value::Null, |state| &state.value)));
    let (mut seen, mut moves) = (HashSet::default(), Vec::new());
    let mut previous: Option<&Value> = None;
    for (run, value) in states {
        if previous.is_some_and(|previous| diff::same(previous, value)) {
            continue;
        }
        // Ids and times are new each time, so they are left out of what can return.
        let lasting = value.entries().iter().filter(|(_, value)| !value.text().is_some_and(is_generated)).cloned();
        let returns = !seen.insert((value.is_null(), fingerprint(&Value::map(lasting))));
        if let Some(previous) = previous {
            let appears = previous.is_null() || value.is_null();
            let edits = if appears { Vec::new() } else { diff::diff(previous, value) };
            moves.push(Move { run, returns: returns && (appears || !edits.iter().all(is_made_up)), appears, edits });
        }
        previous = Some(value);
    }
    moves
}

fn is_generated(text: &str) -> bool {
    looks::is_unique(text) || looks::generated(text).is_some()
}

fn is_made_up(edit: &Edit) -> bool {
    let made_up = |value: &Value| {
        value.scalar_text().is_some_and(is_generated)
            || (edit.attribute().is_some_and(|name| &**name == "id")
                && value.scalar_text().is_some_and(|id| id.len() > 15))
    };
    !edit.removed.is_empty() && !edit.added.is_empty() && edit.removed.iter().chain(&edit.added).all(made_up)
}
