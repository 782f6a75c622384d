//! From findings to their patches.

use super::changes::Changes;
use super::choice::Choices;
use super::refusal::Refusal;
use super::request::{Outcome, Patch, Request};
use super::sites::Sites;
use super::steps::Step;
use super::verify::{self, Trial};
use crate::advice::{Cure, Manual, Safety};
use crate::report::finding::{Finding, Fix};

/// With a trial, each patch is planned, and one that fails makes way for the next remedy.
pub fn plan<'a>(
    findings: &[&'a Finding],
    request: &Request,
    trial: Option<&mut dyn Trial>,
) -> Result<(Changes, Vec<Outcome<'a>>), String> {
    let sites = Sites::new(request)?;
    let will_verify = trial.is_some();
    let mut choices = Choices::new(findings, &sites, request, will_verify);
    if let Some(trial) = trial {
        verify::all(&mut choices, trial)?;
    }
    let changes = choices.changes(0..findings.len()).map_err(|refusal| refusal.to_string())?;
    let mut outcomes = choices.outcomes();
    if !request.allows_unsafe && outcomes.iter().any(|outcome| outcome.patch.is_none()) {
        let request = Request { allows_unsafe: true, ..*request };
        for (outcome, choice) in outcomes.iter_mut().zip(Choices::new(findings, &sites, &request, will_verify).all) {
            outcome.needs_unsafe =
                outcome.patch.is_none() && choice.chosen.is_some_and(|chosen| chosen.advice.safety == Safety::Unsafe);
        }
    }
    Ok((changes, outcomes))
}

/// Lets each alarm lead with the remedy that `fix` would write, or else `fix --unsafe`. Only a safe patch is shown as
/// HCL, since people paste it.
pub fn illustrate(findings: &mut [Finding], request: &Request) {
    let alarms: Vec<&Finding> = findings.iter().filter(|finding| finding.needs_action()).collect();
    let Some(sites) = (!alarms.is_empty()).then(|| Sites::new(request).ok()).flatten() else { return };
    let mut fixes: Vec<Option<Fix>> = vec![None; alarms.len()];
    for (allows_unsafe, safety) in [(false, Safety::Safe), (true, Safety::Unsafe)] {
        if fixes.iter().all(Option::is_some) {
            break;
        }
        let request = Request { allows_unsafe, ..*request };
        for (fix, outcome) in fixes.iter_mut().zip(Choices::new(&alarms, &sites, &request, false).outcomes()) {
            if allows_unsafe && outcome.patch.is_none() {
                *fix = fix.take().or_else(|| documented_instead(&outcome));
            }
            let Some(Patch { advice, steps, digest, hcl, .. }) =
                outcome.patch.filter(|patch| patch.advice.safety == safety)
            else {
                continue;
            };
            // Without the commands that change the state, the HCL alone would do harm.
            let changes_state = steps.iter().any(Step::changes_state);
            let hcl = (safety == Safety::Safe && !changes_state).then_some(hcl);
            fix.get_or_insert(Fix { hcl, has_patch: true, changes_state, digest, ..Fix::of(&advice) });
        }
    }
    for (finding, fix) in findings.iter_mut().filter(|finding| finding.needs_action()).zip(fixes) {
        finding.fix = fix.unwrap_or_else(|| finding.fix.clone());
    }
}

/// Where the source cannot take a merge, what the catalogue says to do is the better advice.
fn documented_instead(outcome: &Outcome) -> Option<Fix> {
    let awaits_a_plan = outcome.withheld.iter().any(|(_, reason)| matches!(reason, Refusal::NeedsPlan { .. }));
    let merges = outcome.finding.remedies.first().is_some_and(|advice| matches!(advice.cure, Cure::Absorb { .. }));
    let mut remedies = outcome.finding.remedies.iter().filter(|_| merges && !awaits_a_plan);
    remedies.find(|advice| matches!(advice.cure, Cure::Manual(Manual::Documented { .. }))).map(Fix::of)
}
