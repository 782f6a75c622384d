//! From a judged problem to typed remedies, best first. `report` words them and `fix` edits them, so the two cannot
//! disagree. Whether the source can take a remedy is for `fix` to find out.

mod access;
mod cost;
mod ignoring;
mod impurity;
mod ownership;
mod remedy;
mod switches;
mod upgrade;
mod values;

use crate::diagnosis::changes::{Evidence, Target};
use crate::diagnosis::facts::Shape;
use crate::diagnosis::facts::{Alternation, Clue, Observed, Recurrence};
use crate::diagnosis::problem::Problem;
use crate::diagnosis::terms::{Cause, Confidence, Status, Verdict};

pub use cost::{Access, Cost};
pub use remedy::Upgrade;
pub use remedy::{Addition, Cure, Effect, Harmless, Loss, Manual, Remedy, Safety};
pub use upgrade::upgrades;

/// Safe ones first, so that `--unsafe` changes no patch that is there without it. None for what has stopped.
pub fn remedies(evidence: &Evidence, problem: &Problem) -> Vec<Remedy> {
    let manual = |manual| vec![Remedy::manual(manual)];
    let mut remedies = match &problem.facts[0].observed {
        _ if problem.ruling.status != Status::Active => Vec::new(),
        Observed::Conflict(_) => ownership::remedies(evidence, problem),
        Observed::Impurity(seen) => impurity::remedies(evidence, problem, seen),
        Observed::Alternation(Alternation { lookup: Some(data), variables, .. }) if variables.is_empty() => {
            manual(Manual::DropLookup(*data))
        }
        Observed::Alternation(seen) => values::against_alternation(evidence, problem, &seen.variables),
        Observed::Recurrence(_) if problem.ruling.cause == Cause::ImpureValue => manual(Manual::PassValueIn),
        Observed::Recurrence(seen) => match problem.ruling.verdict {
            Verdict::FlipFlop => values::against_alternation(evidence, problem, &[]),
            Verdict::RecurringDrift => ignoring::against_writer(evidence, problem, seen),
            _ => values::against_api(evidence, problem),
        },
        Observed::Output(seen) => vec![Remedy::giving_up(Loss::Output(seen.output), Cure::DropOutput(seen.output))],
        Observed::States(_) => manual(Manual::KeepPlans),
        Observed::Waiting(seen) => match (problem.ruling.verdict, &seen.series.target) {
            (Verdict::Drift, Target::Creation) => manual(Manual::CreateAgain),
            (Verdict::Drift, _) => {
                [manual(Manual::UndoOrAdopt), ignoring::changes_of(evidence, &problem.roots)].concat()
            }
            _ if seen.series.last().failures > 0 => manual(Manual::ReadTheError),
            _ => manual(Manual::ApplyOrWithdraw),
        },
    };
    if problem.ruling.verdict.is_alarm() {
        remedies.sort_by_key(Remedy::safety);
    }
    if let (Observed::Recurrence(seen), Status::Active) = (&problem.facts[0].observed, problem.ruling.status) {
        add_knowledge(evidence, problem, seen, &mut remedies);
    }
    remedies
}

/// What is known of the provider leads where the evidence has not settled the cause, and else follows.
fn add_knowledge(evidence: &Evidence, problem: &Problem, seen: &Recurrence, remedies: &mut Vec<Remedy>) {
    let (ruling, root) = (&problem.ruling, &problem.roots[0]);
    let is_settled = ruling.cause_confidence == Confidence::Confirmed;
    let after_the_safe = remedies.partition_point(|remedy| remedy.safety() == Safety::Safe);
    if let Some(behaviour) = seen.known.behaviour.filter(|_| seen.clues.has(Clue::Documented(ruling.cause))) {
        let edit = seen.last().edit.clone();
        remedies.insert(after_the_safe, Remedy::manual(Manual::Known { fix: behaviour.fix.clone(), edit }));
    } else if ruling.cause == Cause::ExternalWriter
        && !is_settled
        && !seen.known.usual_rivals.is_empty()
        && seen.known.key_owner.is_none()
    {
        let types = seen.known.usual_rivals.iter().map(|name| name.to_string()).collect();
        remedies.insert(after_the_safe, Remedy::manual(Manual::FindRival(types)));
    }
    let paths = root.edits.iter().map(|edit| &edit.path[..]);
    let setting = if let Shape::SetByProvider(setting) = &seen.shape { Some(setting) } else { None };
    for upgrade in upgrades(evidence, root.id, paths, setting) {
        // An upgrade gives nothing up, so one that is known to be due comes before the edits that do.
        let leads = upgrade.in_use.is_some() && ruling.cause != Cause::ExternalWriter;
        remedies.insert(if leads { after_the_safe } else { remedies.len() }, upgrade.into());
    }
    if seen.clues.has(Clue::ApplyFails) {
        // One argument can fail the whole update, so nothing shows which of them the API would refuse.
        remedies.retain(|remedy| matches!(remedy.cure, Cure::Manual(Manual::Upgrade(_) | Manual::Known { .. })));
        remedies.insert(0, Remedy::manual(Manual::ReadTheError));
    } else if ruling.cause_confidence == Confidence::Possible {
        remedies.insert(0, Remedy::manual(Manual::FindOut));
    }
}
