//! What `fix` says of its patches: to a terminal, and in a pull request.

use super::request::{Outcome, Patch, Proof};
use super::steps::{Step, in_order};
use crate::advice::Safety;
use crate::project::Target;
use crate::report::finding::Cause;
use crate::report::fold::gather;
use crate::report::layout::{BOLD, GREEN, PLAIN, Page, YELLOW};
use crate::report::markdown::{block, prose, text};
use crate::report::wording::count;

fn proof(outcome: &Outcome, patch: &Patch) -> String {
    let harmless = "Terraform accepts it, and it adds no destruction, no replacement and no change of another instance to the plan";
    let limit = match outcome.finding.cause {
        Cause::ExternalWriter => " A plan cannot prove what the outside writer does next.",
        Cause::Normalization | Cause::NotPersisted => {
            " A plan cannot prove that the API keeps the value after the next write."
        }
        _ => "",
    };
    match patch.proof {
        None => "Not verified. `tfflap fix --verify` tries it in a plan.".to_owned(),
        Some(Proof::Verified) => format!("Verified by a plan: the recurring change is gone, {harmless}.{limit}"),
        Some(Proof::NothingToCompare) => {
            format!("{harmless}. Today's plan lacks the change even without the patch, so the cure is not proven.")
        }
        Some(Proof::NeedsApply) => {
            format!("{harmless}. The change goes only with the apply, so run `tfflap audit` after that.")
        }
    }
}

fn steps(outcomes: &[Outcome]) -> Vec<Step> {
    in_order(outcomes.iter().flat_map(|outcome| &outcome.patch).flat_map(|patch| &patch.steps))
}

/// `unpatched` counts all problems that are left, asked for or not.
pub fn terminal(page: &mut Page, outcomes: &[Outcome], targets: &[Target], with_workspace: bool, unpatched: usize) {
    for outcome @ Outcome { finding, patch, withheld, .. } in outcomes {
        let (style, word) = if patch.is_some() { (GREEN, "patched") } else { (YELLOW, "no patch") };
        let verified =
            patch.iter().filter(|patch| patch.proof == Some(Proof::Verified)).map(|_| " · verified".to_owned());
        let place = finding.roots.first().filter(|_| with_workspace).map(|root| format!(" · in {}", root.workspace));
        page.gap();
        page.paragraph(
            0,
            style.bold(),
            &format!("{word} · {} · {}{}", finding.verdict, finding.id, verified.chain(place).collect::<String>()),
        );
        page.paragraph(0, PLAIN, &finding.title);
        for (advice, reason) in withheld {
            page.field("withheld", PLAIN, &advice.summary);
            page.fields("because", format!("{reason}.").lines());
        }
        let by_hand = finding.remedies.iter().find(|advice| advice.safety == Safety::Manual);
        if let Some(advice) = patch.as_ref().map(|patch| &patch.advice).or(by_hand) {
            page.field(if patch.is_some() { "fix" } else { "by hand" }, BOLD, &advice.summary);
            page.fields(if advice.safety == Safety::Unsafe { "gives up" } else { "risk" }, &advice.warning);
        }
        page.fields("safe", patch.iter().filter_map(|patch| patch.advice.safe_because));
        page.fields("proof", patch.iter().map(|patch| proof(outcome, patch)));
    }
    let steps = steps(outcomes);
    if !steps.is_empty() {
        page.gap();
        page.paragraph(0, BOLD, "With the patch in place:");
    }
    for (at, step) in steps.iter().enumerate() {
        let place = if with_workspace { format!("In {}: ", step.workspace) } else { String::new() };
        page.field(&format!("step {}", at + 1), PLAIN, &format!("{place}{}", step.text));
        page.fields("", step.place(targets).filter(|_| with_workspace));
        page.command(step.words(targets).iter().map(String::as_str));
    }
    if unpatched > 0 && !steps.is_empty() {
        page.gap();
        page.paragraph(
            0,
            YELLOW,
            &format!("The plan will not be empty: this leaves {} without a patch.", count(unpatched, "problem")),
        );
    }
    if !outcomes.is_empty() {
        // It counts problems, as the report does, and one is patched only in all of its places.
        let problems = gather(outcomes, |outcome| &outcome.finding.group);
        let count_where =
            |test: fn(&Outcome) -> bool| problems.iter().filter(|(_, all)| all.iter().copied().all(test)).count();
        let patched = count_where(|outcome| outcome.patch.is_some());
        let if_unsafe = count_where(|outcome| outcome.patch.is_some() || outcome.needs_unsafe) - patched;
        let none = problems.len() - patched - if_unsafe;
        page.gap();
        page.paragraph(
            0,
            BOLD,
            &format!("Total: {patched} patched, {if_unsafe} needing --unsafe, {none} with no patch."),
        );
    }
}

/// Its first line serves as the title. Empty if nothing is patched.
pub fn pull_request(outcomes: &[Outcome], targets: &[Target]) -> String {
    let patched: Vec<_> = outcomes.iter().filter_map(|outcome| Some((outcome, outcome.patch.as_ref()?))).collect();
    let mut out = match &patched[..] {
        [] => return String::new(),
        [(only, _)] => format!("# End a recurring diff ({} {})\n", only.finding.verdict, only.finding.id),
        _ => format!("# End {} recurring diffs\n", patched.len()),
    };
    for (outcome, patch) in patched {
        let (finding, advice) = (outcome.finding, &patch.advice);
        let cost = if advice.safety == Safety::Unsafe { "Gives up" } else { "Risk" };
        let fields = [
            ("Owner", finding.owners_line().as_ref()),
            ("Why", Some(&finding.why)),
            ("Fix", Some(&advice.summary)),
            (cost, advice.warning.as_ref()),
            ("Proof", Some(&proof(outcome, patch))),
        ]
        .map(|(label, words)| words.map(|words| format!("\n**{label}** {}\n", prose(words))));
        out += &format!("\n## {} · `{}`\n\n{}\n", finding.verdict, finding.id, text(&finding.title));
        out.extend(fields.into_iter().flatten());
    }
    out += "\n## With the patch in place\n";
    for step in steps(outcomes) {
        let command = shlex::try_join(step.words(targets).iter().map(String::as_str)).unwrap_or_default();
        out += &format!("\nIn {}: {}\n{}", text(&step.workspace), text(&step.text), block("sh", [&*command]));
    }
    out
}
