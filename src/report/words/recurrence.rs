//! What to say of a change that comes back with no rival.

use super::story::{self, Story};
use crate::compare::{Edit, Spelling};
use crate::diagnosis::changes::Evidence;
use crate::diagnosis::facts::{Recurrence, Shape};
use crate::diagnosis::problem::Problem;
use crate::diagnosis::ruling::{Cause, Confidence, Verdict};
use crate::report::wording::{self, list, side};
use crate::snapshot::{Action, path_text};

pub fn tell(evidence: &Evidence, problem: &Problem, lead: &Recurrence) -> Story {
    let (root, spell) = (&problem.roots[0], || lead.spell.iter().copied());
    let (address, last) = (evidence.address(root.id), lead.spell[lead.spell.len() - 1]);
    let paths = list(root.edits.iter().map(|edit| path_text(&edit.path)));
    let effect = if evidence.seen(root.id, last.last).action() == Action::Replace { "is replaced" } else { "changes" };
    let each_time = |reason: String| format!("{address} {effect} on every apply: {reason}.");
    let undone = match (lead.proven_returns, lead.returns) {
        (0, 0) => ", and no apply is known to have put it back",
        (0, _) => ", and it keeps being put back",
        _ => ", and applies keep undoing that",
    };
    let title = match (problem.ruling.verdict, &lead.shape) {
        (Verdict::FlipFlop, Shape::Vanishes) => {
            format!("An apply that tfflap does not see keeps destroying {address}.")
        }
        (Verdict::FlipFlop, _) => {
            format!("An apply that tfflap does not see keeps changing {paths} of {address}{undone}.")
        }
        (Verdict::RecurringDrift, Shape::Vanishes) if problem.ruling.cause == Cause::Unknown => {
            format!(
                "{address} is missing after every apply: either its provider cannot find it, or something deletes it."
            )
        }
        (Verdict::RecurringDrift, Shape::Vanishes) => {
            format!("Something outside Terraform keeps deleting {address}, and applies keep creating it again.")
        }
        (Verdict::RecurringDrift, _) => {
            format!("Something outside Terraform keeps changing {paths} of {address}{undone}.")
        }
        (_, Shape::Respelled(_) | Shape::Rewritten) => each_time(format!("the API returns {paths} in another form")),
        (_, Shape::Masked | Shape::Hidden) => each_time(format!("{paths} cannot be read back")),
        (_, Shape::InSister(sister)) if last.edit.added.is_empty() => {
            each_time(format!("the value of {sister} ends up in {}", path_text(&last.edit.path)))
        }
        (_, Shape::InSister(sister)) => {
            each_time(format!("the value of {} ends up in {sister}", path_text(&last.edit.path)))
        }
        (_, Shape::Dropped | Shape::Stuck) => each_time(format!("the value given for {paths} does not stay")),
        (_, Shape::Added) => each_time(format!("the API returns more in {paths} than was asked for")),
        (_, Shape::NoDifference) => format!("{address} is updated on every apply, although no value differs."),
        (_, Shape::Computed) => {
            format!("{address} {effect} on every apply, with nothing but unknown values to show for it.")
        }
        (_, Shape::Tainted) => format!("{address} is tainted again after every apply, and so is replaced again."),
        (_, Shape::Triggered) => format!("{address} is replaced on every apply by its replace_triggered_by."),
        (_, Shape::Vanishes) => format!("{address} is created by every apply, and is not in the state afterwards."),
        (_, Shape::Undeleted) => {
            format!("{address} is destroyed by every apply, and is still in the state afterwards.")
        }
    };
    let mut proofs =
        vec![format!("The change is planned in {}.", story::runs(evidence, root.id, spell())), story::proof(spell())];
    if problem.ruling.verdict != Verdict::Perpetual && !last.edit.path.is_empty() || lead.moves > 0 {
        let mut found: Vec<_> = spell().rev().take(4).rev().map(|each| side(&each.edit.removed)).collect();
        found.dedup();
        proofs.push(format!("The plans found {}, and no resource in the workspaces given declares that.", list(found)));
    }
    let why = match (problem.ruling.verdict, problem.ruling.cause) {
        (Verdict::FlipFlop, _) => "The state itself holds the other value, so another pipeline or person applies this workspace with other inputs.".to_owned(),
        (Verdict::RecurringDrift, Cause::Unknown) => "No plan has ever found it, and its id is made of an argument with capitals, which the API may store in lower case.".to_owned(),
        (Verdict::RecurringDrift, _) => "A person, a controller or a workspace that was not given writes to the same object.".to_owned(),
        _ if lead.shape == Shape::Stuck && lead.shows_writes => "The API reports a value of its own after each write, whatever it is sent.".to_owned(),
        _ => why(&lead.shape, &last.edit),
    };
    let next_step = match lead.shape {
        Shape::Triggered | Shape::Computed if evidence.source(root.id.workspace).is_none() => {
            Some(story::ask_for_the_source("A plan does not show locals or lifecycle blocks, where the cause may be."))
        }
        _ => (problem.ruling.confidence != Confidence::Confirmed && !lead.is_assumed).then(wording::ask_for_an_apply),
    };
    Story { title, evidence: proofs, why, next_step, ..Story::default() }
}

/// Why an API would not keep a change of this shape.
pub fn why(shape: &Shape, edit: &Edit) -> String {
    let (live, wanted) = (side(&edit.removed), side(&edit.added));
    match shape {
        Shape::Respelled(way) => {
            format!(
                "The live and the configured value differ only in {}, and the provider compares them as text.",
                spelling(*way, edit)
            )
        }
        Shape::Rewritten => {
            format!("The API seems to turn {wanted} into {live}, and the provider compares them as text.")
        }
        Shape::Masked | Shape::Hidden => {
            "The API returns the secret empty or masked, so the provider never sees the value that it wrote.".to_owned()
        }
        Shape::InSister(sister) if edit.added.is_empty() => {
            format!("The provider reads {live} back here, although it is given in {sister}.")
        }
        Shape::InSister(sister) => {
            format!("The provider reads {wanted} back into {sister}, so this argument always looks unset.")
        }
        Shape::Dropped => {
            format!("The API accepts {wanted} and reports nothing: it ignores the argument for this kind of object.")
        }
        Shape::Added if edit.inside_json().is_some() => {
            "The API adds members to the document, and the provider plans to remove them.".to_owned()
        }
        Shape::Added => format!("The API always reports {live}, and the provider plans to remove it."),
        Shape::Stuck if live == wanted => "The API goes on reporting another value than the apply asks for.".to_owned(),
        Shape::Stuck => format!("The apply asks for {wanted}, and the API goes on reporting {live}."),
        Shape::NoDifference => {
            "Terraform also plans an update when only the sensitivity of a value differs from what is stored."
                .to_owned()
        }
        Shape::Computed => {
            "No argument accounts for it: the provider itself marks these values as unknown in every plan.".to_owned()
        }
        Shape::Tainted => {
            "Creating it fails halfway each time, often in a provisioner, which leaves it tainted.".to_owned()
        }
        Shape::Triggered => "Something that it names in replace_triggered_by changes in every plan.".to_owned(),
        Shape::Vanishes => "The provider reports success and then does not find the object.".to_owned(),
        Shape::Undeleted => {
            "Something puts it back in the state, such as an import or another pipeline's apply.".to_owned()
        }
    }
}

fn spelling(way: Spelling, edit: &Edit) -> &'static str {
    let texts =
        edit.removed.first().and_then(|live| live.text()).zip(edit.added.first().and_then(|wanted| wanted.text()));
    match way {
        Spelling::WhiteSpace if texts.is_some_and(|(live, wanted)| wanted.strip_suffix('\n') == Some(live)) => {
            "the last newline, which the API drops"
        }
        Spelling::WhiteSpace if texts.is_some_and(|(live, wanted)| live.strip_suffix('\n') == Some(wanted)) => {
            "a last newline, which the API adds"
        }
        Spelling::WhiteSpace => "white space",
        Spelling::LetterCase => "letter case",
        Spelling::Sealed => "letter case or layout",
        Spelling::Punctuation => "a trailing dot, slash or quote, and perhaps letter case",
        Spelling::Number => "how the number is written",
        Spelling::Unit => "the unit",
        Spelling::Date => "the date format",
        Spelling::Network => "how the address is written",
        Spelling::Protocol => "protocol name or number",
        Spelling::Encoding => "hex or base64",
        Spelling::FullName => "short name or full name",
        Spelling::Json => "JSON layout",
        Spelling::Yaml => "YAML layout",
        Spelling::Order => "order",
        Spelling::EmptyMembers => "empty members",
        Spelling::All => "ALL being spelled out",
    }
}
