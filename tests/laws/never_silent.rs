//! A change that is planned again after a known apply, while what is wanted stayed the same, is reported.

use std::collections::BTreeSet;

use crate::analysis::{CASES, Finding};
use crate::evidence::{Sighting, returns, reversals, sightings};
use crate::history::History;
use crate::model::terraform::Action;
use crate::plots::faults::Fault;
use crate::tally::{Judgement, uphold};

/// What the files oblige a report to say of the planted fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Duty {
    /// Any finding, even one that is only `pending` or `possible`.
    Mention,
    /// A finding that fails the job.
    Alarm,
}

#[test]
fn a_planted_fault_is_reported_as_far_as_the_files_show_it() {
    let faulty = CASES.iter().filter(|(history, _)| history.script.fault.is_some());
    uphold("never silent", 13, faulty.map(|(history, findings)| (history, &findings[..], judge(history, findings))));
}

#[test]
fn every_fault_is_sometimes_plain_enough_to_demand_an_alarm() {
    let plain = (0..500).map(History::play).filter(|history| duty(history) == Some(Duty::Alarm));
    assert_eq!(plain.filter_map(|history| history.script.fault).collect::<BTreeSet<_>>(), Fault::ALL.into());
}

fn judge(history: &History, findings: &[Finding]) -> Judgement {
    let Some(duty) = duty(history) else {
        // With no proof of an apply and no change still waiting, the files also fit a team that made a change and is
        // done.
        return Judgement::Excluded("no change is seen to be back after a known apply, or to be waiting");
    };
    let blames_a_culprit = |finding: &&Finding| history.script.culprits.iter().any(|label| finding.blames(label));
    let found: Vec<_> = findings.iter().filter(blames_a_culprit).collect();
    let alarm = found.iter().find(|finding| finding.is_loud());
    let is_listed = |label: &String| alarm.is_some_and(|it| it.affected.iter().any(|subject| subject.label() == label));
    match duty {
        Duty::Mention if found.is_empty() => Judgement::Broken("it is not mentioned".to_owned()),
        Duty::Alarm if alarm.is_none() => Judgement::Broken("there is no alarm".to_owned()),
        Duty::Alarm if !history.script.victims.iter().all(is_listed) => {
            Judgement::Broken("a consequence is not listed".to_owned())
        }
        _ => Judgement::Holds,
    }
}

fn duty(history: &History) -> Option<Duty> {
    let fault = history.script.fault?;
    let culprits: Vec<_> = history.script.culprits.iter().map(|label| sightings(history, label)).collect();
    if fault == Fault::SilentRevocation {
        // It never comes back, so the one apply that revokes must be known.
        let revokes = |it: &Sighting| it.known_applied && it.change.is_some_and(|it| it.action == Action::Update);
        return culprits[0].iter().any(revokes).then_some(Duty::Alarm);
    }
    let duty_for = |seen: &Vec<Sighting>| {
        let last = seen.last()?;
        // A rollback and a second try are two reversals, and ordinary.
        let keeps_switching = fault == Fault::AlternatingInput && reversals(seen) >= 4;
        // An output costs nothing in plans that have other changes anyway.
        let is_a_nuisance = last.change.is_some()
            || seen.iter().any(|it| it.run.plan.changes.iter().all(|change| change.action == Action::Keep));
        let is_waiting = |pair: &[Sighting]| {
            let [first, then] = [&pair[0], &pair[1]].map(|it| it.change.filter(|_| it.planned && !it.known_applied));
            first.zip(then).is_some_and(|(first, then)| (&first.live, &first.wanted) == (&then.live, &then.wanted))
        };
        // One return may be a coincidence, and what has since stayed away may be over.
        match returns(seen) {
            returns if last.planned && is_a_nuisance && (returns >= 2 || keeps_switching) => Some(Duty::Alarm),
            2.. => Some(Duty::Mention),
            1 if last.planned => Some(Duty::Mention),
            _ => seen.windows(2).next_back().is_some_and(is_waiting).then_some(Duty::Mention),
        }
    };
    culprits.iter().filter_map(duty_for).max()
}
