//! What to say of a change that comes back with no rival.

use super::story::{self, Story};
use crate::compare::{Edit, Spelling};
use crate::diagnosis::answer::Answer;
use crate::diagnosis::changes::Evidence;
use crate::diagnosis::facts::{Clue, Recurrence, Shape};
use crate::diagnosis::judge::Ruling;
use crate::diagnosis::problem::Problem;
use crate::diagnosis::terms::{Cause, Confidence, Verdict};
use crate::report::finding::NextStep;
use crate::report::wording::{self, list, side};
use crate::snapshot::{Action, path_text};
use crate::writers::Writer;

pub fn tell(evidence: &Evidence, problem: &Problem, lead: &Recurrence, writer: Option<&Writer>) -> Story {
    Story {
        title: title(evidence, problem, lead, writer),
        evidence: proofs(evidence, problem, lead),
        why: reason(evidence, &problem.ruling, lead, writer),
        next_step: next_step(evidence, problem, lead),
        ..Story::default()
    }
}

fn title(evidence: &Evidence, problem: &Problem, lead: &Recurrence, writer: Option<&Writer>) -> String {
    let root = &problem.roots[0];
    let (address, last) = (evidence.address(root.id), lead.last());
    let paths = list(root.edits.iter().map(|edit| path_text(&edit.path)));
    let effect = if evidence.seen(root.id, last.last).action() == Action::Replace { "is replaced" } else { "changes" };
    let each_time = |reason: String| format!("{address} {effect} on every apply: {reason}.");
    let undone = match (lead.proven_returns, lead.returns) {
        (0, 0) => ", and no apply is known to have put it back",
        (0, _) => ", and it keeps being put back",
        _ => ", and applies keep undoing that",
    };
    let (ruling, fails) = (&problem.ruling, lead.clues.has(Clue::ApplyFails));
    let is_unsure = ruling.cause_confidence == Confidence::Possible;
    let named = writer.map(|writer| &*writer.actor).or(lead.known.key_owner.map(|entry| &*entry.owner));
    let who = named.map_or("Something outside Terraform".to_owned(), |name| name.to_owned());
    match (ruling.verdict, &lead.shape) {
        _ if fails && !paths.is_empty() => {
            format!("Every apply fails to change {paths} of {address}, so the change is planned again.")
        }
        (_, Shape::Vanishes) if is_unsure => format!("{address} is missing again after it is created."),
        (_, Shape::NotPrinted) if paths.is_empty() => each_time("the plan does not print what differs".to_owned()),
        _ if is_unsure && !paths.is_empty() => {
            let replaced = if effect == "changes" { "" } else { ", and replaces it" };
            format!("The change to {paths} of {address} is back after it is applied{replaced}.")
        }
        _ if ruling.cause == Cause::ImpureValue => each_time(format!("each run gives {paths} a new value")),
        (Verdict::FlipFlop, _) if !lead.clues.has(Clue::OverwrittenInState) => {
            each_time(format!("{paths} differs from run to run"))
        }
        (Verdict::FlipFlop, Shape::Vanishes) => {
            format!("An apply that tfflap does not see keeps destroying {address}.")
        }
        (Verdict::FlipFlop, _) => {
            format!("An apply that tfflap does not see keeps changing {paths} of {address}{undone}.")
        }

        (Verdict::RecurringDrift, Shape::Vanishes) => {
            format!("{who} keeps deleting {address}, and applies keep creating it again.")
        }
        (Verdict::RecurringDrift, _) => {
            format!("{who} keeps changing {paths} of {address}{undone}.")
        }
        (_, Shape::NotPrinted) => each_time(format!("{paths} differs each time")),
        (_, Shape::SetByProvider(setting)) => each_time(format!("{setting} of the provider sets {paths} too")),
        (_, Shape::Respelled(_) | Shape::Rewritten | Shape::OfReferent(..)) => {
            each_time(format!("the API returns {paths} in another form"))
        }
        (_, Shape::Masked | Shape::Hidden) => each_time(format!("{paths} cannot be read back")),
        (_, Shape::InSibling(sibling)) if last.edit.added.is_empty() => {
            each_time(format!("the value of {sibling} ends up in {}", path_text(&last.edit.path)))
        }
        (_, Shape::InSibling(sibling)) => {
            each_time(format!("the value of {} ends up in {sibling}", path_text(&last.edit.path)))
        }
        (_, Shape::Dropped | Shape::Stuck) => each_time(format!("the API does not keep the value given for {paths}")),
        (_, Shape::Added) => each_time(format!("the API adds to {paths} what the configuration leaves out")),
        (_, Shape::NoDifference) => format!("{address} is updated on every apply, although no value differs."),
        (_, Shape::Computed) => {
            let edits = evidence.changes(root.id).step_at(last.last).into_iter().flat_map(|step| &step.edits);
            let names: std::collections::BTreeSet<_> = edits.filter_map(Edit::attribute).collect();
            if names.is_empty() {
                each_time("its values are unknown".to_owned())
            } else {
                each_time(format!("the plan only marks {} as known after apply", list(names)))
            }
        }
        (_, Shape::Tainted) => format!("{address} is tainted again after every apply, and so is replaced again."),
        (_, Shape::Triggered) => format!("{address} is replaced on every apply by its replace_triggered_by."),
        (_, Shape::Vanishes) => format!("{address} is created by every apply, and is not in the state afterwards."),
        (_, Shape::Undeleted) => {
            format!("{address} is destroyed by every apply, and is still in the state afterwards.")
        }
    }
}

fn proofs(evidence: &Evidence, problem: &Problem, lead: &Recurrence) -> Vec<String> {
    let (root, ruling, last) = (&problem.roots[0], &problem.ruling, lead.last());
    let streak = || lead.streak.iter().copied();
    let mut proofs =
        vec![format!("The change is planned in {}.", story::runs(evidence, root.id, streak())), story::proof(streak())];
    if problem.ruling.verdict != Verdict::Perpetual && !last.edit.path.is_empty() || lead.moves > 0 {
        let mut found: Vec<_> = streak().rev().take(4).rev().map(|each| side(&each.edit.removed)).collect();
        found.dedup();
        let rivals = if lead.clues.get(Clue::RivalInView) == Answer::No {
            ", and no resource in the workspaces given declares that"
        } else {
            ""
        };
        proofs.push(format!("The plans found {}{rivals}.", list(found)));
    }
    let behaviour = lead.known.behaviour.filter(|_| lead.clues.has(Clue::Documented(ruling.cause)));
    let sources = behaviour.map(|entry| &entry.source).or(lead.known.key_owner.map(|entry| &entry.source));
    proofs.extend(sources.map(|source| format!("The catalogue has this case. See {}.", source.trim_end_matches('.'))));
    proofs
}

fn reason(evidence: &Evidence, ruling: &Ruling, lead: &Recurrence, writer: Option<&Writer>) -> String {
    let (last, fails) = (lead.last(), lead.clues.has(Clue::ApplyFails));
    let is_unsure = ruling.cause_confidence == Confidence::Possible;
    let behaviour = lead.known.behaviour.filter(|_| lead.clues.has(Clue::Documented(ruling.cause)));
    let why = match (ruling.verdict, ruling.cause) {
        _ if fails => {
            "The apply logs show an error for this resource, so nothing shows what the API would keep.".to_owned()
        }
        // The diff itself says how two spellings differ, and an entry may be about another way.
        _ if let Some(behaviour) = behaviour.filter(|_| !matches!(lead.shape, Shape::Respelled(_))) => {
            wording::with_sides(&behaviour.why, &last.edit)
        }
        (_, Cause::ImpureValue) => {
            "The desired value is a later time or a new id or hash, as timestamp(), uuid(), bcrypt() or a file's time \
             gives in each run."
                .to_owned()
        }
        (Verdict::RecurringDrift, _) if let Some(entry) = lead.known.key_owner => {
            format!("{} writes this key, and the provider plans to undo that.", entry.owner)
        }
        (Verdict::RecurringDrift, Cause::ExternalWriter) if !lead.known.usual_rivals.is_empty() && writer.is_none() => {
            format!(
                "A person or a controller writes it, or a resource that is not in view. Look for one of type {}.",
                lead.known.usual_rivals[0]
            )
        }
        (_, Cause::Unknown) if lead.shape == Shape::Computed => {
            "The value is unknown in each plan. An impure function, or a resource that it refers to, may \
             be why."
                .to_owned()
        }
        (Verdict::FlipFlop, _) => {
            "The state itself holds the other value, so another pipeline or person applies this workspace \
             with other inputs."
                .to_owned()
        }
        (Verdict::RecurringDrift, Cause::Unknown) => {
            "No plan has ever found it, and its id is made of an argument with capitals, which the API \
             may store in lower case."
                .to_owned()
        }
        (Verdict::RecurringDrift, _) => {
            "Something outside these workspaces writes to it: a person, a controller or another workspace.".to_owned()
        }
        _ if lead.shape == Shape::Stuck && lead.live_value_moves => {
            "The API reports a value of its own after each write, whatever it is sent.".to_owned()
        }
        _ => why(evidence, &lead.shape, &last.edit),
    };
    if is_unsure && !fails && ruling.cause != Cause::Unknown { format!("This is a guess. {why}") } else { why }
}

fn next_step(evidence: &Evidence, problem: &Problem, lead: &Recurrence) -> Option<NextStep> {
    let (root, ruling) = (&problem.roots[0], &problem.ruling);
    let is_unsure = ruling.cause_confidence == Confidence::Possible;
    match lead.shape {
        _ if lead.clues.has(Clue::ApplyFails) => None,
        Shape::Triggered | Shape::Computed
            if evidence.source(root.id.workspace).is_none() && ruling.cause != Cause::ProviderBug =>
        {
            Some(story::ask_for_the_source("A plan does not show locals or lifecycle blocks, where the cause may be."))
        }
        _ if ruling.confidence != Confidence::Confirmed && !lead.is_assumed && lead.proven_returns == 0 => {
            Some(crate::report::finding::ask_for_an_apply())
        }
        _ => (is_unsure || (lead.is_assumed && !ruling.other_causes.is_empty())).then(|| telling_step(lead)),
    }
}

/// What would tell the causes that are left apart.
pub fn telling_step(seen: &Recurrence) -> NextStep {
    let (doubt, command) = match seen.shape {
        Shape::NotPrinted => (
            "A plan as JSON has the hidden values, which tfflap compares without showing them.",
            "terraform plan -out=plan.bin && tfflap explain plan.bin --applied",
        ),
        _ => (
            "Plan right after the next apply. If the change is there already, the API did not keep it; if \
             not, something writes later.",
            "terraform apply && terraform plan",
        ),
    };
    NextStep { doubt: doubt.to_owned(), command: command.to_owned() }
}

/// Why an API would not keep a change of this shape.
pub fn why(evidence: &Evidence, shape: &Shape, edit: &Edit) -> String {
    let [live, desired] = wording::sides(edit);
    match shape {
        Shape::Respelled(way) => {
            format!(
                "The live and the configured value differ only in {}, and the provider compares them as text.",
                spelling(*way, edit)
            )
        }
        Shape::OfReferent(other, attribute) => format!(
            "The API returns {attribute} of {}, where it is given another attribute of the same resource.",
            evidence.address(*other)
        ),
        Shape::SetByProvider(setting) => format!(
            "The provider leaves out a key that its {setting} has too when it reads, so the key always looks missing."
        ),
        Shape::NotPrinted if edit.path.last().is_some_and(|name| crate::read::is_secret_name(name)) => {
            "The plan hides both sides. An API often returns a secret hashed, or not at all.".to_owned()
        }
        Shape::NotPrinted => {
            "The plan hides both sides. Either the value is new in each plan, or the API returns another.".to_owned()
        }
        Shape::Rewritten => {
            format!("The API seems to turn {desired} into {live}, and the provider compares them as text.")
        }
        Shape::Masked | Shape::Hidden => {
            "The API returns the secret empty or masked, so the provider never sees the value that it wrote.".to_owned()
        }
        Shape::InSibling(sibling) if edit.added.is_empty() => {
            format!("The provider reads {live} back here, although it is given in {sibling}.")
        }
        Shape::InSibling(sibling) => {
            format!("The provider reads {desired} back into {sibling}, so this argument always looks unset.")
        }
        Shape::Dropped => {
            format!(
                "The apply sends {desired}, and the API returns {live}: it ignores the argument here, or does not \
                 report it."
            )
        }
        Shape::Added if edit.inside_json().is_some() => {
            "The API adds members to the document, and the provider plans to remove them.".to_owned()
        }
        Shape::Added => format!("The API always reports {live}, and the provider plans to remove it."),
        Shape::Stuck if live == desired => {
            "The API goes on reporting another value than the apply asks for.".to_owned()
        }
        Shape::Stuck => format!("The apply asks for {desired}, and the API goes on reporting {live}."),
        Shape::NoDifference => {
            "Terraform also plans an update for an empty value against an unset one, and where only a \
             value's sensitivity differs."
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
        edit.removed.first().and_then(|live| live.text()).zip(edit.added.first().and_then(|desired| desired.text()));
    match way {
        Spelling::WhiteSpace if texts.is_some_and(|(live, desired)| desired.strip_suffix('\n') == Some(live)) => {
            "the last newline, which the API drops"
        }
        Spelling::WhiteSpace if texts.is_some_and(|(live, desired)| live.strip_suffix('\n') == Some(desired)) => {
            "a last newline, which the API adds"
        }
        Spelling::WhiteSpace => "white space",
        Spelling::LetterCase => "letter case",
        Spelling::Redacted => "letter case or layout",
        Spelling::Punctuation
            if texts.is_some_and(|(live, desired)| live.trim_end_matches('/') == desired.trim_end_matches('/')) =>
        {
            "a trailing slash"
        }
        Spelling::Punctuation
            if texts.is_some_and(|(live, desired)| live.trim_end_matches('.') == desired.trim_end_matches('.')) =>
        {
            "a trailing dot"
        }
        Spelling::Punctuation => "quotes or punctuation",
        Spelling::Number => "how the number is written",
        Spelling::Unit => "the unit",
        Spelling::Date => "the date format",
        Spelling::Network => "how the address is written",
        Spelling::Protocol => "protocol name or number",
        Spelling::Encoding => "hex or base64",
        Spelling::FullName => "short name or full name",
        Spelling::Json if edit.inside_json().is_some_and(|edits| !edits.is_empty()) => "how some members are written",
        Spelling::Json => "JSON layout",
        Spelling::Yaml => "YAML layout",
        Spelling::Order => "order",
        Spelling::EmptyMembers => "empty members",
        Spelling::Defaults => "the defaults that the API fills in",
        Spelling::All => "whether ALL is spelled out",
    }
}
