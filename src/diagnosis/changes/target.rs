//! What a step is about, without its side effects, and which of that undoes drift.

use super::step::Step;
use crate::compare::{self, Edit, same, same_set};
use crate::diagnosis::attribute::{Attributes, Role, Setting};
use crate::diagnosis::fleet::{Fleet, InstanceId};
use crate::snapshot::{Action, Name, Path, Reason, Value};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Attribute(Path),
    Creation,
    Deletion,
    /// A change that no argument accounts for: a deferred read, a triggered replacement, an update of nothing.
    Whole,
}

pub struct Targeted {
    pub target: Target,
    pub edit: Edit,
    /// It undoes something that happened outside this instance's own applies.
    pub drifted: bool,
}

/// What is noise beside another change, unless some plan has an update for it alone.
pub struct Standalone {
    blanks: Vec<Path>,
    /// Members that hold a time or the like, and are unknown.
    unknowns: Vec<Path>,
}

impl Standalone {
    pub fn in_steps(fleet: &Fleet, id: InstanceId, steps: &[Step]) -> Self {
        let mut found = Self { blanks: Vec::new(), unknowns: Vec::new() };
        for step in steps.iter().filter(|step| step.action == Action::Update) {
            let attributes = fleet.attributes(id, step.first);
            let edits = causes(attributes, step, &[]);
            if edits.is_empty() {
                found.blanks.extend(compare::blank_edits(&step.live, &step.desired).into_iter().map(|edit| edit.path));
            } else if edits.iter().all(Edit::is_unknown) {
                let is_written = |edit: &Edit| {
                    edit.path.len() > 1 && looks_generated(edit) && attributes.setting(&edit.path) != Setting::Provider
                };
                found.unknowns.extend(edits.into_iter().filter(is_written).map(|edit| edit.path));
            }
        }
        for paths in [&mut found.blanks, &mut found.unknowns] {
            paths.sort();
            paths.dedup();
        }
        found
    }
}

pub fn targets(
    fleet: &Fleet,
    id: InstanceId,
    step: &Step,
    Standalone { blanks, unknowns }: &Standalone,
) -> Vec<Targeted> {
    let attributes = fleet.attributes(id, step.first);
    let whole = |target, drifted| vec![Targeted { target, edit: Edit::default(), drifted }];
    let mut edits = match (step.action, step.reason) {
        (_, Reason::Check) => return Vec::new(),
        (Action::Create, _) => return whole(Target::Creation, !step.prior.is_null() && !has_expired(fleet, id, step)),
        (Action::Delete | Action::Forget, _) => return whole(Target::Deletion, false),
        (Action::Read, _) | (_, Reason::Tainted | Reason::Requested | Reason::Triggered) => Vec::new(),
        _ => causes(attributes, step, unknowns),
    };
    if step.action == Action::Update && !blanks.is_empty() {
        edits.extend(
            compare::blank_edits(&step.live, &step.desired).into_iter().filter(|edit| blanks.contains(&edit.path)),
        );
    }
    if edits.is_empty() && step.action == Action::Update {
        edits = compare::strict_diff(&step.live, &step.desired);
    }
    drop_mirrors(&mut edits, attributes);
    if edits.is_empty() {
        return whole(Target::Whole, false);
    }
    let from_prior = (step.prior != step.live).then(|| compare::diff(&step.prior, &step.desired));
    let beneath = drift_beneath(attributes, step, &edits).into_iter().map(|edit| (true, edit));
    let is_drifted = |edit: &Edit| from_prior.as_ref().is_some_and(|intended| undoes_drift(step, edit, intended));
    let all = edits.into_iter().map(|edit| (is_drifted(&edit), edit)).chain(beneath);
    all.map(|(drifted, edit)| Targeted { target: Target::Attribute(edit.path.clone()), edit, drifted }).collect()
}

/// The edits that somebody asks for, as opposed to the provider's reaction to them.
fn causes(attributes: Attributes, step: &Step, standalone: &[Path]) -> Vec<Edit> {
    let is_cause = |edit: &&Edit| match (step.action, step.forcing.is_empty(), edit.is_unknown()) {
        (Action::Replace, false, _) => edit.attribute().is_some_and(|name| step.forcing.contains(name)),
        (_, _, true) => match attributes.setting(&edit.path) {
            Setting::Expression => true,
            Setting::NotKnown => step.action == Action::Update || attributes.block.is_none(),
            // A dynamic block is missing from a plan's configuration, but leaves its attribute partly known.
            Setting::Provider => edit.of_elements && step.action == Action::Update && !attributes.has_source(),
            Setting::Constant => false,
        },
        (Action::Replace, true, false) => attributes.is_configured(&edit.path[..1]) || !edit.added.is_empty(),
        _ => true,
    };
    let mut edits: Vec<Edit> =
        step.edits.iter().filter(|edit| !edit.path.is_empty()).filter(is_cause).cloned().collect();

    let known: Vec<Name> = edits.iter().filter(|edit| !edit.is_unknown()).map(|edit| edit.path[0].clone()).collect();
    let stands_alone = |edit: &Edit| match attributes.setting(&edit.path) {
        Setting::Expression if edit.path.len() == 1 => true,
        Setting::Expression => !known.contains(&edit.path[0]) || looks_generated(edit),
        Setting::NotKnown => attributes.block.is_some() && !known.contains(&edit.path[0]),
        _ => false,
    };
    edits
        .retain(|edit| known.is_empty() || !edit.is_unknown() || stands_alone(edit) || standalone.contains(&edit.path));
    edits
}

fn looks_generated(edit: &Edit) -> bool {
    let is_a_whole_value = |value: &Value| value.text().is_none_or(|text| !text.contains('/'));
    edit.removed.iter().any(|value| value.look().is_some() && is_a_whole_value(value))
}

/// Drops a computed attribute that only repeats a configured one, as `tags_all` repeats `tags`.
fn drop_mirrors(edits: &mut Vec<Edit>, attributes: Attributes) {
    let is_configured = |edit: &Edit| attributes.is_configured(&edit.path[..1]);
    let summary = |edit: &Edit| {
        let sides = [&edit.removed, &edit.added].map(|side| compare::fingerprint(&Value::List(side[..].into())));
        (edit.path[1..].to_vec(), sides)
    };
    // A copy that is unknown as a whole follows the one key that is unknown in its original.
    let changing: Vec<Name> =
        edits.iter().filter(|edit| edit.path.len() > 1).map(|edit| edit.path[0].clone()).collect();
    let is_a_copy = |edit: &Edit| {
        edit.path.len() == 1
            && !is_configured(edit)
            && changing.iter().any(|name| edit.path[0].starts_with(&format!("{name}_")))
    };
    edits.retain(|edit| !(edit.is_unknown() && is_a_copy(edit)));
    let mut originals = foldhash::HashMap::default();
    // Of two that nothing tells apart, the copy has the longer name.
    edits.sort_by_key(|edit| (!is_configured(edit), edit.path[0].len()));
    edits.retain(|edit| {
        let original: &Name = originals.entry(summary(edit)).or_insert_with(|| edit.path[0].clone());
        // Where nothing says who sets it, only its name can make it a copy.
        let may_be_a_copy =
            attributes.setting(&edit.path[..1]) == Setting::Provider || edit.path[0].contains(&**original);
        *original == edit.path[0]
            || !may_be_a_copy
            || is_configured(edit)
            || edit.removed.iter().chain(edit.added.iter()).all(Value::is_blank)
    });
}

/// A map that is unknown as a whole hides that the apply will also undo what has drifted inside it.
fn drift_beneath(attributes: Attributes, step: &Step, edits: &[Edit]) -> Vec<Edit> {
    let hiding: Vec<_> =
        edits.iter().filter(|edit| edit.is_unknown() && attributes.is_configured(&edit.path)).collect();
    if hiding.is_empty() || step.prior_is_inferred {
        return Vec::new();
    }
    let is_hidden = |undoing: &Edit| {
        hiding.iter().any(|edit| undoing.path.len() > edit.path.len() && undoing.path.starts_with(&edit.path))
            && !attributes.block.is_some_and(|block| block.ignores(&undoing.path))
    };
    compare::diff(&step.live, &step.prior).into_iter().filter(is_hidden).collect()
}

/// `intended` is what the plan would change if nothing had drifted.
fn undoes_drift(step: &Step, edit: &Edit, intended: &[Edit]) -> bool {
    let [prior, live, desired] = [&step.prior, &step.live, &step.desired].map(|value| value.at(&edit.path));
    let is_intended = intended
        .binary_search_by(|other| other.path.cmp(&edit.path))
        .is_ok_and(|at| same_set(&intended[at].removed, &edit.removed) && same_set(&intended[at].added, &edit.added));
    match step.prior_is_inferred {
        _ if edit.is_unknown() => false,
        _ if live.is_blank() && desired.is_blank() && live != desired => prior == desired,
        // An unseen apply looks the same, unless the plan goes back to what was there.
        true => same(&prior, &desired),
        false => !is_intended && prior != live,
    }
}

/// The object is gone because the time that it was made to last has run out, as a token's or a rotation's does.
fn has_expired(fleet: &Fleet, id: InstanceId, step: &Step) -> bool {
    let planned = fleet.time(id.workspace, step.first).map(|time| time.timestamp());
    let is_renewed_end = |(name, end): &(Name, Value)| {
        fleet.attributes(id, step.first).role(std::slice::from_ref(name)) == Role::Expiry
            && end.text().and_then(compare::moment).is_some_and(|end| planned.is_none_or(|planned| end <= planned))
            && step.desired.get(name) != end
    };
    step.prior.entries().iter().any(is_renewed_end)
}
