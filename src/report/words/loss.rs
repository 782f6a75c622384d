//! What a remedy gives up, in terms of what then happens.

use std::collections::BTreeSet;

use crate::advice::{Harmless, Loss};
use crate::compare::{Edit, Spelling};
use crate::diagnosis::attribute::Role;
use crate::diagnosis::changes::Evidence;
use crate::diagnosis::fleet::InstanceId;
use crate::report::wording::{list, side, sides};
use crate::snapshot::{Name, Value, path_text};

pub fn why_none(why: Harmless) -> &'static str {
    match why {
        Harmless::Respelling => "The new spelling means the same.",
        Harmless::Move => "The declaration only moves.",
        Harmless::ExactDuplicateForgotten => "What leaves the state is an exact duplicate.",
        Harmless::LeavesRivalAlone => "It leaves alone what another resource declares.",
        Harmless::UndeclaredTagIgnored => "It ignores only a key that the configuration does not declare.",
    }
}

pub fn tell(evidence: &Evidence, loss: &Loss, names: &dyn Fn(&[InstanceId]) -> String) -> String {
    match loss {
        Loss::DeclaredValues(edits) => sentences(edits.iter().flat_map(within_documents).map(|edit| adopting(&edit))),
        Loss::LeftToProvider(edits, setting) => {
            format!(
                "Only {setting} of the provider then sets {}.",
                list(edits.iter().map(|edit| path_text(&edit.path)))
            )
        }
        Loss::Enforcement(edits) => sentences(edits.iter().map(ignoring)),
        Loss::Freshness(attributes) => sentences(attributes.iter().map(freezing)),
        Loss::Ownership { of, attributes } if attributes.is_empty() => {
            format!(
                "Terraform no longer manages {}. Later changes to that part go in the resource that stays.",
                names(of)
            )
        }
        Loss::Ownership { of, attributes } => format!("Drops the {} that {} declares.", list(attributes), names(of)),
        Loss::SharedObject { of, argument } => {
            format!(
                "Whatever uses the old {argument} no longer gets what {} declares, until you point it at the new one.",
                names(of)
            )
        }
        Loss::Inputs(edits) => sentences(edits.iter().map(|edit| {
            let (path, value) = (path_text(&edit.path), side(&edit.removed));
            format!("Fixes {path} at {value} in every environment, whatever its variables say.")
        })),
        Loss::Ordering(data) => {
            format!(
                "{} may be read before what it waited for exists. If it must wait, refer to an attribute of that.",
                names(&[*data])
            )
        }
        Loss::Output(output) => format!("Whatever reads {} fails.", evidence.address(*output)),
        Loss::Documented(at) => {
            let cure = &evidence.catalog.cures[*at];
            let by_default =
                || format!("Changes {}, and the catalogue does not say what else that does.", cure.argument);
            cure.gives_up.clone().unwrap_or_else(by_default)
        }
    }
}

fn sentences(all: impl Iterator<Item = String>) -> String {
    /// More are no longer read.
    const MOST: usize = 4;
    let mut said = BTreeSet::new();
    let mut all: Vec<_> = all.filter(|sentence| said.insert(sentence.clone())).collect();
    if all.len() > MOST {
        let more = all.split_off(MOST).len();
        all.push(format!("The same goes for {more} more."));
    }
    all.join(" ")
}

fn within_documents(edit: &Edit) -> Vec<Edit> {
    let inner = edit.inside_json().filter(|inner| !inner.is_empty());
    inner.map_or_else(|| vec![edit.clone()], |inner| inner.iter().map(|inner| edit.descend(inner)).collect())
}

fn adopting(edit: &Edit) -> String {
    let (path, [live, declared]) = (path_text(&edit.path), sides(edit));
    // `scaling.enabled` is about scaling.
    let is_a_switch = |name: &&Name| matches!(&***name, "enabled" | "enable");
    let feature = path_text(&edit.path[..edit.path.len() - edit.path.last().filter(is_a_switch).iter().count()]);
    let feature = if feature.is_empty() { "the resource" } else { &feature };
    match (&edit.removed[..], &edit.added[..], edit.spelling()) {
        ([] | [Value::Bool(false)], [Value::Bool(true)], _) => format!("Switches {feature} off."),
        ([Value::Bool(true)], [] | [Value::Bool(false)], _) => format!("Switches {feature} on."),
        (.., Some(Spelling::Order)) => format!("Gives up the order in which {path} is written."),
        (.., Some(Spelling::All)) => {
            format!("Lists {path} one by one, so it will not take in what a later version adds.")
        }
        (.., Some(Spelling::FullName)) => format!("Gives {path} in its full form, which names one account."),
        (live, ..) if live.iter().all(|each| each.is_blank() && matches!(each, Value::Number(_))) => {
            format!("Terraform no longer asks for {declared} in {path}, even where the API would take it.")
        }
        (_, [], _) => format!("Terraform then enforces {live} in {path}, even if the service's default changes."),
        _ => format!("{path} stays at {live}, and not at {declared} as you asked."),
    }
}

fn ignoring(edit: &Edit) -> String {
    let path = path_text(&edit.path);
    match (&edit.removed[..], &edit.added[..]) {
        _ if edit.is_unknown() => format!("Keeps {path} at the value that it has now, even if you edit it."),
        (_, []) => format!("Whatever is put into {path} from outside stays there."),
        _ => {
            format!("Terraform no longer updates {path}, even if you edit it.")
        }
    }
}

fn freezing((path, role): &(Name, Role)) -> String {
    match role {
        Role::Trigger => format!("{path} stops firing on every apply, so whatever it starts no longer runs each time."),
        Role::Expiry => format!("{path} is no longer put off by each apply, so it runs out."),
        _ => format!("{path} keeps the value of the next apply, and later applies record no new one."),
    }
}
