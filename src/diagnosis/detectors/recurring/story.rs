//! What to say of a change that comes back with no rival.

use super::{Judgement, Shape};
use crate::diagnosis::draft::Story;
use crate::diagnosis::estate::{Estate, Id};
use crate::diagnosis::finding::{Confidence, Fix, Status, Verdict};
use crate::diagnosis::wording::{self, side};
use crate::snapshot::{Action, Value, path_text};

pub fn tell(estate: &Estate, id: Id, group: &[Judgement]) -> Story {
    let (lead, address) = (&group[0], estate.address(id));
    let track = lead.track;
    let paths =
        wording::list(group.iter().map(|judged| path_text(judged.track.path())).filter(|path| !path.is_empty()));
    let replaced = estate.seen(id, track.last().run).action() == Action::Replace;
    let effect = if replaced { "is replaced" } else { "changes" };
    let is_drift = lead.verdict == Verdict::RecurringDrift;
    let title = match &lead.shape {
        Shape::Vanishes if is_drift => {
            format!("Something outside Terraform keeps deleting {address}, and applies keep creating it again.")
        }
        _ if is_drift => {
            format!("Something outside Terraform keeps changing {paths} of {address}, and each apply undoes it.")
        }
        Shape::SameMeaning(_) | Shape::Rewritten => {
            format!("{address} {effect} on every apply: the API returns {paths} in another form.")
        }
        Shape::Hidden => format!("{address} {effect} on every apply: {paths} cannot be read back."),
        Shape::InSister(sister) => {
            format!("{address} {effect} on every apply: the value of {paths} ends up in {sister}.")
        }
        Shape::Dropped | Shape::Stuck => {
            format!("{address} {effect} on every apply: the value given for {paths} does not stay.")
        }
        Shape::Added => {
            format!("{address} {effect} on every apply: the API returns more in {paths} than was asked for.")
        }
        Shape::NoDifference => format!("{address} is updated on every apply, although no value differs."),
        Shape::Computed => {
            format!("{address} {effect} on every apply, with nothing but unknown values to show for it.")
        }
        Shape::Tainted => format!("{address} is tainted again after every apply, and so is replaced again."),
        Shape::Triggered => format!("{address} is replaced on every apply by its replace_triggered_by."),
        Shape::Vanishes => format!("{address} is created by every apply, and is not in the state afterwards."),
    };
    let mut evidence =
        vec![format!("The change is planned in {}.", wording::runs(track.attempts.iter().map(|attempt| attempt.run)))];
    evidence.push(match track.attempts[0].after_apply && lead.confidence != Confidence::Confirmed {
        true => "It first shows in the plan after the resource was created with this very value.".to_owned(),
        false => wording::proof(&track.attempts),
    });
    if is_drift && !track.path().is_empty() {
        let mut seen: Vec<_> =
            track.attempts.iter().rev().take(4).rev().map(|attempt| side(&attempt.edit.removed)).collect();
        seen.dedup();
        evidence.push(format!(
            "Refresh found {}, and no resource in the workspaces given declares that.",
            wording::list(seen)
        ));
    }
    let advice = fix(estate, id, lead);
    let others = wording::list(group[1..].iter().map(|judged| path_text(judged.track.path())));
    let likewise = if others.is_empty() { others } else { format!(" Likewise for {others}.") };
    Story {
        title,
        evidence,
        now: (lead.status == Status::Resolved)
            .then(|| format!("It has not been planned since run {}.", track.last().run + 1)),
        why: why(lead),
        fix: Fix { summary: advice.summary + &likewise, ..advice },
        next_step: match lead.shape {
            Shape::Triggered | Shape::Computed if estate.source(id.workspace).is_none() => Some(
                wording::ask_for_the_source("A plan does not show locals or lifecycle blocks, where the cause may be."),
            ),
            _ => (lead.confidence != Confidence::Confirmed).then(wording::ask_for_an_apply),
        },
        ..Story::default()
    }
}

pub fn why(judged: &Judgement) -> String {
    let edit = &judged.track.last().edit;
    let (live, wanted) = (side(&edit.removed), side(&edit.added));
    match &judged.shape {
        _ if judged.verdict == Verdict::RecurringDrift => "A person, a controller or a workspace that was not given \
                                                           writes to the same object. Its audit log will say who."
            .to_owned(),
        Shape::SameMeaning(way) => {
            format!("The live and the configured value differ only in {way}, and the provider compares them as text.")
        }
        Shape::Rewritten => {
            format!("The API seems to turn {wanted} into {live}, and the provider compares them as text.")
        }
        Shape::Hidden => {
            "The API returns the secret empty or masked, so the provider never sees the value that it wrote.".to_owned()
        }
        Shape::InSister(sister) => {
            format!("The provider reads {wanted} back into {sister}, so this argument always looks unset.")
        }
        Shape::Dropped => {
            format!("The API accepts {wanted} and reports nothing: it ignores the argument for this kind of object.")
        }
        Shape::Added if edit.removed.iter().any(|value| value.embedded_json().is_some()) => {
            "The API adds members to the document, and the provider plans to remove them.".to_owned()
        }
        Shape::Added => {
            format!("The API, or a controller behind it, always reports {live}, and the provider plans to remove it.")
        }
        Shape::Stuck if judged.track.last().drifted => format!(
            "No plan has ever found {wanted} in place. Either the API keeps {live} whatever it is sent, or a \
             controller sets that at once; its audit log will say which."
        ),
        Shape::Stuck if live == wanted => "The API goes on reporting another value than the apply asks for.".to_owned(),
        Shape::Stuck => format!("The apply asks for {wanted}, and the API goes on reporting {live}."),
        Shape::NoDifference => "Terraform also plans an update when only the sensitivity of a value differs from what \
                                is stored."
            .to_owned(),
        Shape::Computed => {
            "No argument accounts for it: the provider itself marks these values as unknown in every plan.".to_owned()
        }
        Shape::Tainted => {
            "Creating it fails halfway each time, often in a provisioner, which leaves it tainted.".to_owned()
        }
        Shape::Triggered => "Something that it names in replace_triggered_by changes in every plan.".to_owned(),
        Shape::Vanishes => "The provider reports success and then does not find the object.".to_owned(),
    }
}

fn fix(estate: &Estate, id: Id, judged: &Judgement) -> Fix {
    let last = judged.track.last();
    let seen = estate.seen(id, last.run);
    let path = path_text(judged.track.path());
    let ignored = wording::ignorable(judged.track.path(), [seen.live(), seen.wanted()]);
    let advise = |summary: String| Fix { summary, ..Fix::default() };
    let ignore = |summary: String| Fix {
        summary,
        hcl: None,
        warning: Some(format!(
            "Terraform then stops enforcing {}: later edits to it in the configuration have no effect.",
            wording::ignore_target(ignored)
        )),
    };
    let live = seen.live().at(judged.track.path());
    let write_live = |summary: &str| {
        let [attribute] = judged.track.path() else { return advise(summary.to_owned()) };
        let trace = estate.trace(id, last.run, attribute);
        let are_blocks = matches!(&live, Value::List(each) if each.iter().any(|each| matches!(each, Value::Map(_))));
        match trace.origins.first() {
            Some(origin) if !are_blocks => advise(format!(
                "{summary} It is made from {}, so convert that value or take another attribute: a literal would stop \
                 following it.",
                origin.block
            )),
            _ => advise(summary.to_owned()),
        }
    };
    match &judged.shape {
        Shape::Vanishes if judged.verdict == Verdict::RecurringDrift => {
            advise("Stop whatever deletes it, or stop managing it with Terraform.".to_owned())
        }
        // Ignoring a whole collection for the sake of one element would leave all its other elements unenforced.
        _ if judged.verdict == Verdict::RecurringDrift && last.edit.of_elements => advise(format!(
            "If the outside change to {path} is wanted, put it in the configuration. Otherwise stop whatever makes \
             it. If another Terraform workspace makes it, analyse both together."
        )),
        _ if judged.verdict == Verdict::RecurringDrift => {
            ignore(format!("If the other writer should own {path}, leave it to them. Otherwise stop that writer."))
        }
        Shape::SameMeaning(_) | Shape::Rewritten => write_live(&format!("Write {path} as the API returns it.")),
        Shape::Hidden => ignore(format!(
            "Use the write-only form of {path} if the provider has one. Otherwise ignore changes to it."
        )),
        Shape::InSister(sister) if judged.track.path().len() > 1 => advise(format!(
            "Remove {path}. {sister} gets the same value from elsewhere, such as the provider's defaults."
        )),
        Shape::InSister(sister) => {
            advise(format!("Take {} out of {path}, and give it in {sister}.", side(&last.edit.added)))
        }
        Shape::Dropped => advise(format!(
            "Remove {path}, or check in the provider's documentation what else must be set for it to take effect."
        )),
        Shape::Added if live == Value::Null => advise(format!("Declare {path} as the API reports it.")),
        Shape::Added => write_live(&format!("Declare what the API adds to {path}, so that both sides agree.")),
        Shape::Stuck => write_live(&format!(
            "Set {path} to what the API keeps. If the new value matters, the resource may have to be replaced to get \
             it."
        )),
        Shape::NoDifference => advise(
            "Mark the value as sensitive in the same way wherever it passes (variables and module outputs), or \
             upgrade Terraform."
                .to_owned(),
        ),
        Shape::Computed | Shape::Vanishes => advise(
            "Try the provider version from before this began, or the latest, and report it to the provider's \
             maintainers."
                .to_owned(),
        ),
        Shape::Tainted => advise("Read the apply's error, and mend what fails after the object is created.".to_owned()),
        Shape::Triggered => advise(
            "Narrow replace_triggered_by to an attribute that changes only when a replacement is needed.".to_owned(),
        ),
    }
}
