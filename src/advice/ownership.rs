//! Remedies for resources that conflict over one object.

use std::collections::BTreeSet;

use super::ignoring::{self, RivalsPart};
use super::remedy::{Addition, Cure, Harmless, Loss, Manual, Remedy};
use super::{access, switches};
use crate::catalog::{PatchEdit, Switch};
use crate::compare::{Edit, same, without};
use crate::diagnosis::attribute::Role;
use crate::diagnosis::changes::{Evidence, upstream};
use crate::diagnosis::facts::conflict::Clash;
use crate::diagnosis::fleet::InstanceId;
use crate::diagnosis::problem::Problem;
use crate::diagnosis::terms::Verdict;
use crate::snapshot::{Name, Path, Value};

/// Each side of a conflict gets remedies that keep it, up to this many sides.
const MOST_CHOICES: usize = 4;

pub fn remedies(evidence: &Evidence, problem: &Problem) -> Vec<Remedy> {
    let roots: Vec<InstanceId> = problem.roots.iter().map(|root| root.id).collect();
    let advised = problem.clashes().find_map(|clash| Some((clash.advice.as_ref()?, clash)));
    let mut remedies =
        advised.map(|(advice, clash)| documented(evidence, problem, advice.id, clash)).unwrap_or_default();
    remedies.extend(flags(evidence, problem));
    let are_equals =
        roots.iter().all(|id| evidence.address(*id).resource_type == evidence.address(roots[0]).resource_type);
    let is_one_block = roots.iter().all(|id| {
        evidence.address(*id).block() == evidence.address(roots[0]).block() && id.workspace == roots[0].workspace
    });
    match &problem.roots.iter().filter(|root| !root.is_victim).collect::<Vec<_>>()[..] {
        _ if is_one_block => {}
        _ if are_equals => remedies.extend(between_equals(evidence, &roots)),
        [owner] => remedies.extend(for_owner(evidence, problem, owner.id)),
        _ => {}
    }
    let is_in_each_module =
        is_one_block && evidence.address(roots[0]).modules != evidence.address(roots[roots.len() - 1]).modules;
    remedies.extend(is_in_each_module.then(|| Remedy::manual(Manual::MoveOutOfModule(roots[0]))));
    let by_hand = advised.map(|(advice, clash)| Manual::Documented { owner: clash.owner, fix: advice.fix.to_owned() });
    remedies.push(Remedy::manual(by_hand.unwrap_or(Manual::DeclareInOnePlace)));
    remedies
}

fn documented(evidence: &Evidence, problem: &Problem, entry: &str, clash: &Clash) -> Vec<Remedy> {
    let (catalog, is_its) = (evidence.catalog, |entries: &[String]| entries.iter().any(|id| id == entry));
    let patches =
        catalog.patches.iter().enumerate().filter(|(_, patch)| is_its(&patch.entries)).filter_map(|(patch, how)| {
            let owners: Vec<_> = problem.roots.iter().filter(|root| !root.is_victim).collect();
            let position =
                |ids: &mut dyn Iterator<Item = &String>| ids.enumerate().find(|(_, id)| *id == entry).map(|(at, _)| at);
            Some(match &how.edit {
                PatchEdit::Move(_) => {
                    let [owner] = owners[..] else { return None };
                    let attributes = owner.attributes.iter().cloned().collect();
                    Remedy::safe(Harmless::Move, Cure::MoveOut { owner: clash.owner, attributes, patch })
                }
                PatchEdit::Set { .. } => {
                    let entry = position(&mut catalog.singletons.iter().map(|each| &each.id))?;
                    Remedy::safe(Harmless::LeavesRivalAlone, Cure::Share { patch, entry })
                }
                PatchEdit::Filter {} => {
                    let entry = position(&mut catalog.repeated.iter().map(|each| &each.id))?;
                    Remedy::safe(Harmless::ExactDuplicateForgotten, Cure::DropKeys { entry })
                }
            })
        });
    let switches = catalog
        .cures
        .iter()
        .enumerate()
        .filter(|(_, cure)| is_its(&cure.entries))
        .map(|(at, _)| switches::remedy(evidence, at, problem.roots.iter().map(|root| root.id).collect()));
    patches.chain(switches).collect()
}

/// A flag by which each of those at fault lets the others be.
fn flags(evidence: &Evidence, problem: &Problem) -> Option<Remedy> {
    let instances: Vec<_> = problem.roots.iter().filter(|root| !root.is_victim).map(|root| root.id).collect();
    let fits = |cure: &Switch, id: InstanceId| {
        evidence
            .current(id)
            .is_some_and(|(_, desired)| cure.fits(&evidence.address(id).resource_type, &evidence.for_catalog(desired)))
    };
    let cure =
        evidence.catalog.cures.iter().position(|cure| cure.in_fights && instances.iter().all(|id| fits(cure, *id)))?;
    (!instances.is_empty()).then(|| switches::remedy(evidence, cure, instances))
}

/// The owner leaves exactly the members' part alone, or takes it over.
fn for_owner(evidence: &Evidence, problem: &Problem, owner: InstanceId) -> Vec<Remedy> {
    let members: Vec<_> = problem.roots.iter().map(|root| root.id).filter(|id| *id != owner).collect();
    let removals = problem.clashes().flat_map(|clash| &clash.removals);
    let mut seen = BTreeSet::new();
    let removed = removals
        .filter(|removal| seen.insert((&removal.last().edit.path, crate::compare::fingerprint(&removal.value))));
    let mut edits: Vec<Edit> = removed
        .map(|removal| {
            let edit = &removal.last().edit;
            Edit {
                removed: vec![removal.value.clone()].into(),
                added: if edit.of_elements { Default::default() } else { edit.added.clone() },
                ..edit.clone()
            }
        })
        .collect();
    let struck: BTreeSet<_> =
        problem.clashes().filter(|clash| !clash.removals.is_empty()).map(|clash| clash.member).collect();
    let has_struck_each = members.iter().all(|id| struck.contains(id));
    let additions = edits.iter().map(|edit| {
        let addition =
            Addition { path: edit.path.clone(), values: edit.removed.to_vec(), are_elements: edit.of_elements };
        (has_struck_each && edit.added.is_empty()).then_some(addition)
    });
    let additions = additions.collect::<Option<Vec<_>>>().filter(|additions| !additions.is_empty());
    if !has_struck_each {
        // Before any plan shows the member's part, only an attribute that the owner leaves out is known to be all of
        // it.
        let is_left_out = |name: &Name| {
            evidence.current(owner).is_some_and(|(run, _)| {
                let attributes = evidence.attributes(owner, run);
                attributes.block.is_some() && !attributes.is_configured(std::slice::from_ref(name))
            })
        };
        let names = problem.roots.iter().flat_map(|root| &root.attributes);
        let whole = names.map(|name| is_left_out(name).then(|| Edit { path: vec![name.clone()], ..Edit::default() }));
        edits = whole.collect::<Option<_>>().unwrap_or_default();
    }
    let restored = if problem.ruling.verdict == Verdict::Clobbered { members.clone() } else { Vec::new() };
    let loss = Loss::Ownership { of: members.clone(), attributes: Vec::new() };
    let move_in =
        additions.map(|additions| Remedy::giving_up(loss, Cure::Absorb { keeper: owner, others: members, additions }));
    let changes = edits.into_iter().map(|edit| (owner, edit)).collect();
    move_in.into_iter().chain(ignoring::these(evidence, changes, Some(RivalsPart { restored }))).collect()
}

/// Merging loses nothing, another name keeps both apart, and forgetting loses what only the forgotten one said.
fn between_equals(evidence: &Evidence, roots: &[InstanceId]) -> Vec<Remedy> {
    let (mut merges, mut renames, mut forgets) = (Vec::new(), Vec::new(), Vec::new());
    for keeper in roots.iter().copied().take(MOST_CHOICES) {
        let others: Vec<_> = roots.iter().copied().filter(|id| *id != keeper).collect();
        let mut additions = Vec::new();
        let conflicts: Vec<Name> =
            others.iter().flat_map(|other| merge(evidence, keeper, *other, &mut additions)).collect();
        let is_contested = |name: &Name| {
            let mut series = roots.iter().flat_map(|id| &evidence.changes(*id).series);
            series.any(|series| series.path().first() == Some(name))
        };
        let is_a_grant = access::is_guarding(&evidence.address(keeper).resource_type)
            || evidence.address(keeper).resource_type.contains("policy")
            || conflicts
                .iter()
                .chain(additions.iter().flat_map(|each| &each.path))
                .any(|name| access::is_guarding(name));
        // Two privileges, each on a table of its own, would become both on both.
        let widens = is_a_grant && differing_lists(evidence, keeper, &others) > 1;
        let loss = |attributes| Loss::Ownership { of: others.clone(), attributes };
        let is_printed = |addition: &Addition| !addition.values.iter().any(Value::has_hidden);
        if conflicts.is_empty() && !widens && additions.iter().all(is_printed) {
            let is_exact = others.iter().all(|other| is_exact_duplicate(evidence, keeper, *other));
            let cure = Cure::Absorb { keeper, others: others.clone(), additions };
            merges.push(if is_exact {
                Remedy::safe(Harmless::ExactDuplicateForgotten, cure)
            } else {
                Remedy::giving_up(loss(Vec::new()), cure)
            });
            continue;
        }
        if let Some(argument) = shared_name(evidence, keeper, &others) {
            // The block that is called as the object is has the better claim to it.
            let is_namesake = evidence
                .current(keeper)
                .is_some_and(|(_, desired)| desired.get(&argument).text() == Some(evidence.address(keeper).name()));
            renames.insert(
                if is_namesake { 0 } else { renames.len() },
                Remedy::giving_up(
                    Loss::SharedObject { of: others.clone(), argument: argument.clone() },
                    Cure::Rename { keeper, others: others.clone(), argument },
                ),
            );
        }
        // One that differs in what nobody contests also manages something else.
        if additions.is_empty() && !is_a_grant && conflicts.iter().all(is_contested) {
            forgets
                .push(Remedy::giving_up(loss(conflicts), Cure::Absorb { keeper, others: others.clone(), additions }));
        }
    }
    [merges, renames, forgets].concat()
}

/// In how many lists any of the others differs from the keeper.
fn differing_lists(evidence: &Evidence, keeper: InstanceId, others: &[InstanceId]) -> usize {
    let desired = |id: InstanceId| evidence.current(id).map_or(&Value::Null, |(_, desired)| desired);
    let edits = others.iter().flat_map(|other| crate::compare::diff(desired(keeper), desired(*other)));
    let of_lists = edits.filter(|edit| edit.of_elements).filter_map(|edit| edit.attribute().cloned());
    of_lists.collect::<BTreeSet<_>>().len()
}

/// In one state, and equal in all that is known of them, which must be all of them.
fn is_exact_duplicate(evidence: &Evidence, keeper: InstanceId, other: InstanceId) -> bool {
    let both = evidence.current(keeper).zip(evidence.current(other));
    keeper.workspace == other.workspace
        && both.is_some_and(|((_, ours), (_, theirs))| same(ours, theirs) && !ours.has_unknown() && !ours.has_hidden())
}

/// Adds what `other` declares and `keeper` does not. Returns the attributes in which they contradict each other.
fn merge(evidence: &Evidence, keeper: InstanceId, other: InstanceId, additions: &mut Vec<Addition>) -> Vec<Name> {
    let (Some((own_run, ours)), Some((run, theirs))) =
        (evidence.current_in_full(keeper), evidence.current_in_full(other))
    else {
        return vec!["".into()];
    };
    let attributes = evidence.attributes(other, run);
    // Two documents that are not known yet are not the same for that, unless both are one attribute of one resource.
    let may_differ = |name: &Name| {
        let [own, theirs] =
            [(keeper, own_run), (other, run)].map(|(id, run)| upstream::pointer(evidence, id, run, name));
        attributes.block.is_some()
            && attributes.is_configured(std::slice::from_ref(name))
            && (own.is_none() || own != theirs)
    };
    let is_declared = |(name, value): &&(Name, Value)| {
        let path = std::slice::from_ref(name);
        let may_be_dynamic = !attributes.has_source() && matches!(value, Value::List(_));
        let is_set = attributes.block.is_none() || attributes.is_configured(path) || may_be_dynamic;
        let is_unknown_to_both = value.has_unknown() && ours.get(name).has_unknown() && !may_differ(name);
        let is_a_label = attributes.role(path) == Role::Label
            && evidence.changes(other).series.iter().all(|series| series.path() != path);
        is_set
            && !is_unknown_to_both
            && !is_a_label
            && !matches!(attributes.role(path), Role::Identity | Role::Bookkeeping)
    };
    let names = crate::compare::names(ours, theirs).into_iter().map(|name| (name.clone(), theirs.get(name).clone()));
    // Leaving a list out is a declaration too.
    let is_left_out = |(name, value): &(Name, Value)| {
        value.is_empty()
            && evidence.current(keeper).is_some_and(|(run, _)| {
                let own = evidence.attributes(keeper, run);
                own.block.is_none() || own.is_configured(std::slice::from_ref(name))
            })
    };
    let declared = names.filter(|entry| is_declared(&entry) || is_left_out(entry));
    declared
        .filter(|(name, value)| {
            (value.has_unknown() && ours.get(name).has_unknown())
                || !unite(vec![name.clone()], ours.get(name), value, additions)
        })
        .map(|(name, _)| name)
        .collect()
}

/// Whether the two can be one value.
fn unite(path: Path, ours: &Value, theirs: &Value, additions: &mut Vec<Addition>) -> bool {
    let lists_names =
        |value: &Value| matches!(value, Value::List(all) if all.iter().any(|each| each.entries().is_empty()));
    match (ours, theirs) {
        // No list often means all, such as every table, and the other list would narrow that.
        _ if (ours.is_empty() && lists_names(theirs)) || (theirs.is_empty() && lists_names(ours)) => false,
        _ if theirs.is_empty() || same(ours, theirs) => true,
        (Value::List(own), Value::List(others)) => {
            let values: Vec<_> = without(others, own).into_iter().cloned().collect();
            additions.extend((!values.is_empty()).then_some(Addition { path, values, are_elements: true }));
            true
        }
        (Value::Map(_), Value::Map(entries)) => entries.iter().all(|(name, value)| {
            unite([&path[..], std::slice::from_ref(name)].concat(), ours.get(name), value, additions)
        }),
        _ if ours.is_empty() => {
            additions.push(Addition { path, values: vec![theirs.clone()], are_elements: false });
            true
        }
        _ => ours
            .embedded_json()
            .zip(theirs.embedded_json())
            .is_some_and(|(ours, theirs)| unite(path, &ours, &theirs, additions)),
    }
}

/// The argument by which all of them name the object, and which refers to no other.
fn shared_name(evidence: &Evidence, keeper: InstanceId, others: &[InstanceId]) -> Option<Name> {
    let (run, ours) = evidence.current(keeper)?;
    let is_shared = |name: &Name| {
        others.iter().all(|id| evidence.current(*id).is_some_and(|(_, theirs)| theirs.get(name) == ours.get(name)))
    };
    let own = ours
        .entries()
        .iter()
        .filter(|(name, value)| value.text().is_some() && evidence.attributes(keeper, run).is_own_name(name));
    own.map(|(name, _)| name)
        .find(|name| is_shared(name) && evidence.trace(keeper, run, name).origins.is_empty())
        .cloned()
}
