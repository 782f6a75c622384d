//! Turns the diagnosis's typed result into findings. Every sentence about a problem is made below here.

mod advice;
mod causes;
mod conflict;
mod explanation;
mod impurity;
mod latest;
mod loss;
mod manual;
mod notes;
mod origin;
mod recurrence;
mod story;
mod timeline;

use std::collections::BTreeSet;

use super::finding::{ChainLink, Finding, Fix, Location, Status, Subject};
use super::wording;
use crate::advice::{Cost, Cure, Manual};
use crate::compare::Edit;
use crate::diagnosis::attribute::Role;
use crate::diagnosis::changes::Evidence;
use crate::diagnosis::facts::impurity::Origin;
use crate::diagnosis::facts::{Observed, Part};
use crate::diagnosis::fleet::InstanceId;
use crate::diagnosis::problem::Problem;
use crate::diagnosis::terms::Cause;
use crate::snapshot::configuration::Place;
use crate::snapshot::{Address, Name, UNNAMED_TYPE, path_text};
use crate::writers::Traced;
use story::Story;

pub use advice::add_ignore_changes;
pub use explanation::{Explanation, RunStory, explain, explain_all, is_meant};
pub use latest::latest;

/// Enough to show what is wrong; the plan has the rest.
const MOST_VALUES: usize = 8;

/// Worst first. `traced` has one for each problem, or none.
pub fn findings(evidence: &Evidence, problems: &[Problem], traced: Vec<Traced>) -> Vec<Finding> {
    let place = |finding: &Finding| finding.roots.first().map(|root| format!("{} {}", root.workspace, root.address));
    let traced = traced.into_iter().chain(std::iter::repeat_with(Traced::default));
    let described = problems.iter().zip(traced).map(|(problem, traced)| finding(evidence, problem, traced));
    let mut keyed: Vec<_> = described.map(|finding| (place(&finding).unwrap_or_default(), finding)).collect();
    let rank = |finding: &Finding| {
        let cost = finding.verdict.is_alarm().then(|| finding.cost.rank());
        (
            finding.status,
            !finding.needs_action(),
            cost.is_none(),
            finding.deliberate,
            cost,
            finding.verdict,
            finding.confidence,
        )
    };
    keyed.sort_by(|(a_place, a), (b_place, b)| rank(a).cmp(&rank(b)).then_with(|| natord::compare(a_place, b_place)));
    keyed.into_iter().map(|(_, finding)| finding).collect()
}

fn story(evidence: &Evidence, problem: &Problem, traced: &Traced) -> Story {
    let (lead, id) = (&problem.facts[0], problem.facts[0].parts[0].id);
    match &lead.observed {
        Observed::Conflict(_) => conflict::tell(evidence, problem),
        Observed::Impurity(seen) => impurity::tell(evidence, problem, seen),
        Observed::Recurrence(seen) => recurrence::tell(evidence, problem, seen, traced.writers.first()),
        Observed::Alternation(seen) => notes::alternation(evidence, problem, seen),
        Observed::Output(seen) => notes::output(evidence, problem, seen),
        Observed::States(seen) => notes::states(evidence, problem, seen),
        Observed::Waiting(seen) => notes::waiting(evidence, problem, id, seen),
    }
}

fn finding(evidence: &Evidence, problem: &Problem, traced: Traced) -> Finding {
    let (Problem { identity, ruling, roots, .. }, mut story) = (problem, story(evidence, problem, &traced));
    let workspace = |id: InstanceId| evidence.history(id.workspace).name.clone();
    let subject = |id: InstanceId, attributes: &BTreeSet<Name>, edits: &[Edit]| Subject {
        workspace: workspace(id),
        address: evidence.address(id).to_string(),
        attributes: attributes.iter().map(|name| name.to_string()).collect(),
        owners: Vec::new(),
        edits: edits.to_vec(),
    };
    let affected: Vec<_> = problem.affected.iter().filter(|(id, _)| evidence.address(**id).managed).collect();
    let runs = roots.iter().flat_map(|root| {
        [root.first_run(), root.last_run()]
            .into_iter()
            .flatten()
            .map(|run| &evidence.history(root.id.workspace).runs[run])
    });
    let timed = runs.filter_map(|run| Some((run.known_time()?, run.recorded.as_deref())));
    let (earliest, latest) = (timed.clone().min_by_key(|(time, _)| *time), timed.max_by_key(|(time, _)| *time));
    let values = roots.iter().flat_map(|root| {
        root.edits.iter().map(|edit| crate::report::diff::value_change(evidence.address(root.id), edit))
    });
    let remedies = crate::advice::remedies(evidence, problem).into_iter();
    let mut remedies: Vec<_> = remedies.map(|remedy| advice::advice(evidence, problem, remedy)).collect();
    if evidence.address(roots[0].id).resource_type == UNNAMED_TYPE {
        let summaries = remedies.iter_mut().map(|advice| &mut advice.summary);
        [&mut story.title, &mut story.why]
            .into_iter()
            .chain(summaries)
            .for_each(|text| unname(text, evidence.address(roots[0].id)));
    }
    let (now, fix) = match ruling.status {
        Status::Active => (
            story.now,
            remedies
                .iter()
                .find(|advice| !matches!(advice.cure, Cure::Manual(Manual::FindOut)))
                .map(Fix::of)
                .unwrap_or_default(),
        ),
        Status::Mended => (
            Some("The source no longer holds the cause, and no run has shown that yet.".to_owned()),
            Fix { summary: "Nothing more: the next plan of this source will confirm it.".to_owned(), ..Fix::default() },
        ),
        Status::Resolved => (
            Some(format!(
                "No plan has shown it since run {}.",
                roots.iter().filter_map(Part::last_run).max().unwrap_or(0) + 1
            )),
            Fix { summary: "Nothing: it has stopped.".to_owned(), ..Fix::default() },
        ),
    };
    let began = origin::origin(evidence, problem);
    let first_bad = began.as_ref().and_then(|began| began.spans.first()?.first_bad.time);
    let next_time = |root: &Part| evidence.history(root.id.workspace).runs.get(root.last_run()? + 1)?.known_time();
    Finding {
        id: identity.id.clone(),

        keys: identity.keys.iter().cloned().collect(),
        group: group(evidence, problem),
        verdict: ruling.verdict,
        cause: ruling.cause,
        cause_confidence: ruling.cause_confidence,
        other_causes: ruling.other_causes.iter().map(|cause| causes::other(*cause)).collect(),
        ruled_out: ruling.ruled_out.iter().map(|(cause, clue)| causes::ruled_out(*cause, *clue)).collect(),
        confidence: ruling.confidence,
        status: ruling.status,
        title: story.title,
        owners: Vec::new(),
        cost: Cost::of(evidence, problem),
        writers: traced.writers,
        declared_writers: traced.declared,
        audit_trail: traced.trail,
        began,
        roots: roots.iter().map(|root| subject(root.id, &root.attributes, &root.edits)).collect(),
        locations: locations(evidence, problem),
        timelines: timeline::timelines(evidence, problem, &story.notes, affected.iter().map(|(id, _)| **id)),
        affected: affected.iter().map(|(id, attributes)| subject(**id, attributes, &[])).collect(),
        values: values.take(MOST_VALUES).collect(),
        chain: chain(evidence, problem),
        evidence: story.evidence,
        now,
        why: story.why,
        fix,
        remedies,
        next_step: story.next_step.filter(|_| ruling.status == Status::Active),
        deliberate: story.deliberate,
        catalog_entry: story.catalog_entry,
        first_seen: earliest.map(|(time, _)| time),
        last_seen: latest.map(|(time, _)| time),
        opened: first_bad.into_iter().chain(earliest.map(|(time, _)| time)).min(),
        fixed: roots.iter().filter_map(next_time).max().filter(|_| ruling.status == Status::Resolved),
        first_recorded: earliest.and_then(|(_, recorded)| recorded.cloned()),
        last_recorded: latest.and_then(|(_, recorded)| recorded.cloned()),
        baseline: None,
    }
}

/// A paste of one attribute has an address only because the reader made one up.
fn unname(text: &mut String, address: &Address) {
    let start = if text.starts_with(address.as_str()) { "The pasted resource" } else { "the pasted resource" };
    *text = text.replacen(address.as_str(), start, 1).replace(address.as_str(), "it");
}

/// The impure calls behind a problem, each with the instance that it reaches.
fn calls<'a>(problem: &'a Problem) -> impl Iterator<Item = (InstanceId, &'a Place)> {
    problem.facts.iter().filter_map(|fact| match &fact.observed {
        Observed::Impurity(seen) => {
            if let Origin::Call { place, .. } = &seen.origin {
                Some((fact.parts[0].id, place))
            } else {
                None
            }
        }
        Observed::Output(seen) => Some((seen.output, &seen.call.as_ref()?.place)),
        _ => None,
    })
}

/// What findings that are one problem to a person have in common: a line, a tag's key, or their blocks.
fn group(evidence: &Evidence, problem: &Problem) -> String {
    let edits = || problem.roots.iter().flat_map(|root| root.edits.iter().map(move |edit| (root, edit)));
    let is_a_tag = |(root, edit): (&Part, &Edit)| {
        edit.path.len() > 1 && evidence.attributes(root.id, root.last_run().unwrap_or(0)).role(&edit.path) == Role::Tags
    };
    let line = |(id, place): (InstanceId, &Place)| {
        Some(format!("{}:{}", evidence.source(id.workspace)?.path_of(&place.file).display(), place.line))
    };
    let common: BTreeSet<String> = match (&problem.facts[0].observed, problem.ruling.cause) {
        _ if calls(problem).next().is_some() => calls(problem).filter_map(line).collect(),
        (Observed::Impurity(seen), _) if let Origin::Trail(end) = &seen.origin => [end.clone()].into(),
        (_, Cause::ExternalWriter) if edits().next().is_some() && edits().all(is_a_tag) => {
            edits().map(|(_, edit)| path_text(&edit.path[edit.path.len() - 1..])).collect()
        }
        // Calls of one module have different names, so only the address within the module counts.
        _ => problem
            .roots
            .iter()
            .map(|root| (evidence.address(root.id), &root.attributes))
            .map(|(address, attributes)| format!("{} {} {attributes:?}", address.modules.len(), address.local()))
            .collect(),
    };
    blake3::hash(format!("{} {common:?}", problem.ruling.cause).as_bytes()).to_hex()[..10].to_owned()
}

fn chain(evidence: &Evidence, problem: &Problem) -> Vec<ChainLink> {
    let link = |from: String, to: InstanceId, via: &[String]| ChainLink {
        workspace: evidence.history(to.workspace).name.clone(),
        from,
        to: evidence.address(to).to_string(),
        via: via.to_vec(),
    };
    let origins = problem.facts.iter().filter_map(|fact| match &fact.observed {
        Observed::Impurity(seen) => match &seen.origin {
            Origin::Call { function, .. } => Some(link(format!("{function}()"), fact.parts[0].id, &seen.via)),
            Origin::Data(data) => Some(link(evidence.address(*data).to_string(), fact.parts[0].id, &seen.via)),
            _ => None,
        },
        Observed::Output(seen) => Some(link(evidence.address(seen.reads?).to_string(), seen.output, &[])),
        _ => None,
    });
    let mut links: Vec<_> = origins.collect();
    links.sort_by(|a, b| a.to.cmp(&b.to));
    links.dedup();
    links.extend(
        problem
            .chain
            .iter()
            .map(|effect| link(evidence.address(effect.cause.id).to_string(), effect.id, &effect.cause.via)),
    );
    links
}

fn locations(evidence: &Evidence, problem: &Problem) -> Vec<Location> {
    let own = |id: InstanceId, place: &Place| {
        let source = evidence.source(id.workspace)?;
        source.is_own(&place.file).then(|| (id, place.clone()))
    };
    let mut places: Vec<_> = calls(problem).filter_map(|(id, place)| own(id, place)).collect();
    for fact in &problem.facts {
        if let Observed::Output(seen) = &fact.observed {
            let outputs = evidence.source(seen.output.workspace).map(|source| &source.module.outputs);
            let place = outputs.and_then(|outputs| outputs.get(evidence.address(seen.output).name())?.place.as_ref());
            places.extend(place.and_then(|place| own(seen.output, place)));
        }
    }
    for root in &problem.roots {
        let Some(model) = evidence.model(root.id.workspace) else { continue };
        let unedited =
            root.attributes.iter().filter(|name| root.edits.iter().all(|edit| edit.attribute() != Some(name)));
        let mut edits: Vec<_> = unedited.map(|name| Edit { path: vec![name.clone()], ..Edit::default() }).collect();
        edits.extend(root.edits.iter().take(MOST_VALUES).cloned());
        edits.extend(edits.is_empty().then(Edit::default));
        let found = edits.iter().flat_map(|edit| model.places(evidence.address(root.id), edit));
        places.extend(found.map(|place| (root.id, place)));
    }
    // A literal may be only part of a secret, so none is shown where the attribute is sensitive.
    let is_sensitive = problem.roots.iter().any(|root| {
        let mut changes = evidence.instance(root.id).sightings().filter_map(|seen| seen.change.as_ref());
        changes.any(|change| {
            let is_secret = |name: &Name| {
                change.sensitive.contains(name)
                    || change.before.get(name).has_secret()
                    || change.after.get(name).has_secret()
            };
            root.attributes.iter().any(is_secret)
        })
    });
    let here = std::env::current_dir().unwrap_or_default();
    let mut listed = foldhash::HashSet::default();
    places.retain(|(id, place)| listed.insert((id.workspace, place.clone())));
    let positions: foldhash::HashMap<_, _> = problem.roots.iter().enumerate().map(|(at, root)| (root.id, at)).collect();
    let location = |(id, place): (InstanceId, Place)| {
        let snippet =
            evidence.source(id.workspace)?.files.get(&place.file)?.snippet(place.line, evidence.secrets, is_sensitive);
        let workspace = evidence.history(id.workspace).name.clone();
        let root = positions.get(&id).copied().unwrap_or(0);
        let path = evidence.source(id.workspace)?.directory.join(&place.file);
        let path =
            path.strip_prefix(&here).or(path.strip_prefix(".")).unwrap_or(&path).to_string_lossy().replace('\\', "/");
        Some(Location {
            workspace,
            root,
            path,
            file: place.file,
            line: place.line,
            snippet: wording::shorten(&snippet, 200),
        })
    };
    places.into_iter().filter_map(location).collect()
}
