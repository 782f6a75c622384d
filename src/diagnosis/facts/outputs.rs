//! An output that changes plan after plan, although nothing that it reads is to be changed.

use super::ending::Ending;
use super::fact::{Fact, Part};
use crate::compare::{self, same};
use crate::diagnosis::changes::Evidence;
use crate::diagnosis::fleet::InstanceId;
use crate::snapshot::configuration::ImpureCall;
use crate::snapshot::{Action, Address, Name};

pub struct RestlessOutput {
    pub output: InstanceId,
    /// The resource or data source whose value moves under it. With none, it is the output that is impure.
    pub reads: Option<InstanceId>,
    pub call: Option<ImpureCall>,
    /// How often it was back, with another value, in the very next plan, and how often after a known apply.
    pub returns: usize,
    pub proven_returns: usize,
    /// Some plan would be empty but for outputs.
    pub is_alone: bool,
}

/// What an output's change in one plan comes from: an instance and its attribute, or nothing but its own expression.
type Reason = Option<(InstanceId, Option<Name>)>;

pub fn find<'a>(evidence: &'a Evidence) -> impl Iterator<Item = Fact<'a, RestlessOutput>> {
    evidence.ids().filter(|id| evidence.address(*id).is_output()).filter_map(|id| observe(evidence, id))
}

fn observe<'a>(evidence: &Evidence, output: InstanceId) -> Option<Fact<'a, RestlessOutput>> {
    let history = evidence.history(output.workspace);
    let is_whole =
        |run: &usize| history.is_refreshed(*run) && history.runs[*run].plan.as_ref().is_some_and(|plan| !plan.partial);
    let latest = history.plans().rev().filter(is_whole).map_while(|run| Some((run, reason(evidence, output, run)?)));
    let (runs, reasons): (Vec<_>, Vec<_>) = latest.unzip();
    let (last, reads) = (*runs.first()?, reasons.first()?.clone());
    let before = |run: usize| evidence.seen(output, run).live();
    let after = |run: usize| evidence.seen(output, run).desired();
    let was_applied = |pair: &&[usize]| history.runs[pair[1]].said_applied || before(pair[0]) != before(pair[1]);
    let call = evidence
        .trace_output(output.workspace, last, evidence.address(output).name())
        .impure
        .first()
        .map(|source| source.call.clone());
    let is_quiet =
        |run: &usize| evidence.ids_in(output.workspace).all(|id| evidence.changes(id).step_at(*run).is_none());
    // It is in the state, so the plan that made it was applied.
    let earlier = history.plans().rfind(|run| Some(run) < runs.last());
    let was_just_made =
        runs.len() > 1 && earlier.is_some_and(|run| evidence.seen(output, run).action() == Action::Create);
    let observed = RestlessOutput {
        output,
        reads: reads.as_ref().map(|(id, _)| *id),
        call,
        returns: runs.windows(2).filter(|pair| was_applied(pair) || after(pair[0]) != after(pair[1])).count(),
        proven_returns: runs.windows(2).filter(was_applied).count() + usize::from(was_just_made),
        is_alone: runs.iter().any(is_quiet),
    };
    let (root, attribute) = reads.unwrap_or((output, None));
    let part = Part {
        attributes: attribute.into_iter().collect(),
        runs: vec![*runs.last()?..=last],
        edits: if root == output { compare::diff(before(last), after(last)) } else { Vec::new() },
        ..Part::new(root)
    };
    let is_mended =
        evidence.source(output.workspace).is_some_and(|source| source.has_dropped(evidence.address(output)));
    Some(Fact::new(observed, part, Ending { is_mended, ..Ending::default() }, root))
}

/// `None` if the output does not change in this plan, or follows a change that is planned.
fn reason(evidence: &Evidence, output: InstanceId, run: usize) -> Option<Reason> {
    let seen = Some(evidence.seen(output, run)).filter(|seen| seen.action() == Action::Update)?;
    let (trace, plan) = (
        evidence.trace_output(output.workspace, run, evidence.address(output).name()),
        evidence.history(output.workspace).runs[run].plan.as_ref()?,
    );
    let mut read: Vec<(InstanceId, Option<&String>)> = Vec::new();
    for origin in &trace.origins {
        read.extend(evidence.instances_of(output, origin).map(|id| (id, origin.attribute.as_ref())));
    }
    // Behind a local, only the plan's list of relevant attributes says what is read.
    for (resource, attribute) in plan.relevant.iter().filter(|_| !trace.opaque.is_empty()) {
        let address = Address::parse(resource)?;
        read.extend(evidence.nearby(output, address.block(), 0).map(|id| (id, attribute.as_ref())));
    }
    if read.iter().any(|(id, _)| evidence.seen(*id, run).action() != Action::NoOp) {
        return None;
    } else if seen.desired().has_unknown() || !trace.impure.is_empty() {
        return Some(None);
    }
    let has_moved = |(id, attribute): &&(InstanceId, Option<&String>)| {
        let (now, path) = (evidence.seen(*id, run), attribute.as_slice());
        match &now.drift {
            Some(drift) => !same(&drift.before.at(path), &drift.after.at(path)),
            // A data source has no drift, so the old output stands in for what it was.
            None => !evidence.address(*id).managed && same(&now.live().at(path), seen.desired().get("value")),
        }
    };
    let (id, attribute) = read.iter().find(has_moved)?;
    Some(Some((*id, attribute.map(|name| name.as_str().into()))))
}
