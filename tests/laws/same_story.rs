//! Quiet nights, unrelated workspaces, a provider's names and the order of files change nothing.

use chrono::TimeDelta;

use crate::analysis::{CASES, Finding, analyze, analyze_together, recording};
use crate::evidence::passes_for_a_fault;
use crate::files::{Names, Recording};
use crate::history::{History, Run};
use crate::plots::DEV;
use crate::plots::faults::Fault;
use crate::tally::{Judgement, uphold};

/// Each way of retelling takes one in so many of the histories.
const STRIDE: usize = 8;

const OTHER_NAMES: [Names; 4] = [
    ["version", "rules", "target", "seen"],
    ["wert", "liste", "gruppe", "stand"],
    ["status", "entries", "owner", "etag"],
    ["source_id", "principals", "scope", "generation"],
];

#[test]
fn planning_again_before_an_apply_changes_no_alarm() {
    let retell = |history: &History| {
        let mut runs = Vec::new();
        for run in &history.runs {
            // A change in a workspace's first plan may be an edit that this plan brings in, so a second plan does tell
            // more.
            let is_first = history.plans(run.workspace).next().is_some_and(|first| first.day == run.day);
            let repeats =
                if run.plan_kept && !is_first { (history.script.seed as usize / STRIDE + run.day) % 3 } else { 0 };
            let earlier =
                |minutes| Run { time: run.time - TimeDelta::minutes(minutes as i64), apply: None, ..run.clone() };
            runs.extend((1..=repeats).rev().map(earlier).chain([run.clone()]));
        }
        Recording { runs, ..recording(history) }
    };
    compare("repeated-plans", 0, |_| None, retell, |findings| loud(findings, Finding::summary));
}

/// An empty plan shows that a value held for a while, which may narrow the cause. It neither raises nor hides an alarm.
#[test]
fn quiet_nights_between_applies_change_no_alarm() {
    let retell = |history: &History| {
        let quiet_night = |run: &Run| {
            // After an apply that no log proves, or after the last plan, an empty plan would be news.
            let apply = run.apply.as_ref().filter(|it| it.log_kept && run.plan_kept && it.plan_after.is_empty())?;
            history.plans(run.workspace).find(|later| later.day == run.day + 1)?;
            Some(Run {
                time: run.time + TimeDelta::minutes(30),
                plan: apply.plan_after.clone(),
                apply: None,
                ..run.clone()
            })
        };
        let runs = history.runs.iter().flat_map(|run| [Some(run.clone()), quiet_night(run)]).flatten().collect();
        Recording { runs, ..recording(history) }
    };
    // There, a quiet night is the very plan that is missing.
    let excuse = |history: &History| {
        let ends_quietly = history.plans(DEV).last().is_some_and(|run| run.plan.is_empty());
        let is_hidden = history.script.fault == Some(Fault::UnseenPipeline) && ends_quietly;
        let of_habit = history.script.habits.iter().find_map(|habit| passes_for_a_fault(history, *habit));
        of_habit.or(is_hidden.then_some("only a quiet night shows that the value stayed until another pipeline came"))
    };
    compare("quiet-nights", 1, excuse, retell, |findings| loud(findings, Finding::root_names));
}

#[test]
fn other_attribute_names_change_no_alarm() {
    let names = |history: &History| OTHER_NAMES[history.script.seed as usize / STRIDE % OTHER_NAMES.len()];
    let retell = |history: &History| Recording { names: names(history), ..recording(history) };
    compare("other-names", 2, |_| None, retell, |findings| loud(findings, Finding::summary));
}

#[test]
fn the_order_of_files_changes_nothing() {
    // A state holds no time, so without its run's plan or log only its name could place it. tfflap warns of that.
    let is_lone_state =
        |run: &Run| !run.plan_kept && run.apply.as_ref().is_some_and(|it| it.state_kept && !it.log_kept);
    let excuse =
        |history: &History| history.runs.iter().any(is_lone_state).then_some("a state is all that is left of a run");
    compare("shuffled-files", 3, excuse, |history| Recording { shuffled: true, ..recording(history) }, everything);
}

#[test]
fn other_neighbours_change_nothing() {
    compare("other-neighbours", 4, |_| None, recording, everything);
}

#[test]
fn a_history_alone_gives_what_it_gives_among_others() {
    let judged = CASES.iter().step_by(10 * STRIDE).map(|(history, findings)| {
        let alone = analyze_together("alone", &[recording(history)]);
        (history, &findings[..], judge(everything(findings), everything(&alone[0])))
    });
    uphold("alone", 0, judged);
}

fn compare(
    retelling: &str,
    offset: usize,
    excuse: impl Fn(&History) -> Option<&'static str>,
    retell: impl Fn(&History) -> Recording,
    answer: impl Fn(&[Finding]) -> Vec<String>,
) {
    let cases: Vec<_> = CASES.iter().skip(offset % CASES.len()).step_by(STRIDE).collect();
    let retold = analyze(retelling, &cases.iter().map(|(history, _)| retell(history)).collect::<Vec<_>>());
    let judged = cases.iter().zip(&retold).map(|((history, first), then)| {
        (history, &first[..], excuse(history).map_or_else(|| judge(answer(first), answer(then)), Judgement::Excluded))
    });
    uphold(retelling, 6, judged);
}

fn judge(mut first: Vec<String>, mut then: Vec<String>) -> Judgement {
    first.sort();
    then.sort();
    if first == then { Judgement::Holds } else { Judgement::Broken(format!("{first:?} became {then:?}")) }
}

fn loud(findings: &[Finding], describe: fn(&Finding) -> String) -> Vec<String> {
    findings.iter().filter(|finding| finding.is_loud()).map(describe).collect()
}

fn everything(findings: &[Finding]) -> Vec<String> {
    findings.iter().map(|finding| format!("{} {}", finding.id, finding.summary())).collect()
}
