//! What to say of an impure value.

use std::collections::BTreeSet;

use super::conflict::fill;
use super::story::{self, Story};
use crate::diagnosis::changes::Evidence;
use crate::diagnosis::facts::impurity::Origin;
use crate::diagnosis::facts::{Impurity, Observed};
use crate::diagnosis::problem::Problem;
use crate::diagnosis::terms::Verdict;
use crate::report::wording::list;
use crate::snapshot::Action;
use crate::snapshot::patterns::Generated;

pub fn tell(evidence: &Evidence, problem: &Problem, lead: &Impurity) -> Story {
    let (part, roots) = (&problem.facts[0].parts[0], &problem.roots);
    let who = if roots.len() > 2 {
        format!("{} resources", roots.len())
    } else {
        list(roots.iter().map(|root| evidence.address(root.id)))
    };
    let attributes = list(roots.iter().flat_map(|root| &root.attributes).collect::<BTreeSet<_>>());
    let effect =
        match (evidence.seen(part.id, part.last_run().unwrap_or(0)).action(), problem.ruling.verdict, roots.len()) {
            (_, Verdict::Latent, _) => "will change",
            (Action::Read, ..) => "is read again",
            (Action::Replace, _, 1) => "is replaced",
            (_, _, 1) => "changes",
            _ => "change",
        };
    let mut story = Story::default();
    let (reason, why) = match &lead.origin {
        Origin::Call { function, .. } => (
            format!(
                "{function}() gives {} a new value each time",
                if attributes.is_empty() { "the provider's settings" } else { &attributes }
            ),
            format!("{function}() returns something else in every run, so the state never matches the configuration."),
        ),
        Origin::Trail(end) => {
            story.next_step = Some(story::ask_for_the_source(
                "A plan shows neither function calls nor locals, so the line cannot be named.",
            ));
            let call = function(lead).map_or("an impure function".to_owned(), |name| format!("{name}() or the like"));
            (
                format!("each run gives {attributes} a new value"),
                match evidence.history(part.id.workspace).configuration() {
                    Some(_) => format!("Nothing that it refers to changes, so {end} must call {call}."),
                    None => {
                        format!("The value looks generated, and is unknown each time, so {end} probably calls {call}.")
                    }
                },
            )
        }
        Origin::Data(data) => (
            format!("{} gives {attributes} a new value each time", evidence.address(*data)),
            format!("{} returns something else each time that it is read.", evidence.address(*data)),
        ),
        Origin::Always(at, _) => {
            let advice = evidence.catalog.always[*at].advice();
            (story.deliberate, story.catalog_entry) = (true, Some(advice.id.to_owned()));
            ("it is set to".to_owned(), fill(evidence, problem, advice.why, part.id))
        }
        Origin::Deferred(_) => (
            "depends_on puts it off until the apply".to_owned(),
            "Terraform reads a data source only in the apply while something in its depends_on, or its \
             module's, has a change pending, and before 0.13 always. All that uses it is then unknown."
                .to_owned(),
        ),
    };
    (story.title, story.why) = (format!("{who} {effect} on every apply: {reason}."), why);
    if !story.deliberate
        && problem.facts.iter().all(|fact| matches!(&fact.observed, Observed::Impurity(seen) if seen.is_trigger))
    {
        story.why.push_str(" This may be deliberate: it looks like an always-run trigger.");
        story.deliberate = true;
    }
    story.evidence = match (lead.series, &lead.origin) {
        (Some(series), _) => vec![
            format!("The change is planned in {}.", story::runs(evidence, part.id, &series.occurrences)),
            story::proof(&series.occurrences),
        ],
        (None, Origin::Call { .. }) => {
            vec!["The plan creates it with this value, and no ignore_changes covers it.".to_owned()]
        }
        (None, _) => vec!["The plan creates it with this value.".to_owned()],
    };
    story
}

/// The function that is called, or that the old value looks like the result of.
pub fn function<'a>(seen: &'a Impurity) -> Option<&'a str> {
    if let Origin::Call { function, .. } = &seen.origin {
        return Some(function);
    }
    let mut found = None;
    for value in seen.series?.last().edit.removed.iter() {
        value.each_leaf(|leaf| {
            found = found.or(match leaf.look() {
                Some(Generated::Time) => Some("timestamp"),
                Some(Generated::Uuid) => Some("uuid"),
                _ => None,
            })
        });
    }
    found
}
