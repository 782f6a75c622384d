//! Finds a recipe that would also change an instance that it is not for.

use std::collections::{BTreeMap, BTreeSet};

use super::filter;
use super::recipe::Recipe;
use super::refusal::Refusal;
use super::site::{Edit, Instance};
use super::sites::Sites;
use crate::report::wording::list;

/// By the position of each recipe that must go. Those of one kind come at a time, as they may settle the others.
pub fn objections(sites: &Sites, recipes: &[Option<&Recipe>]) -> BTreeMap<usize, Refusal> {
    let kinds = [unshared_edits, casualties, overlaps];
    kinds.into_iter().map(|find| find(sites, recipes)).find(|found| !found.is_empty()).unwrap_or_default()
}

/// A block may be edited only if every instance that it declares needs the very same edit.
fn unshared_edits(sites: &Sites, recipes: &[Option<&Recipe>]) -> BTreeMap<usize, Refusal> {
    let all: BTreeSet<(&Instance, &Edit)> =
        recipes.iter().flatten().flat_map(|recipe| &recipe.edits).map(|(each, edit)| (each, edit)).collect();
    let mut lacking = BTreeMap::new();
    let objection = |(at, recipe): (usize, &Option<&Recipe>)| {
        (*recipe)?.edits.iter().find_map(|(instance, edit)| {
            let find =
                || sites.sharing(instance).iter().filter(|other| !all.contains(&(*other, edit))).collect::<Vec<_>>();
            let others = lacking.entry(edit.clone()).or_insert_with(find);
            (!others.is_empty()).then(|| (at, reason(instance, others)))
        })
    };
    recipes.iter().enumerate().filter_map(objection).collect()
}

/// Of two recipes that change the same text in different ways, the later.
fn overlaps(sites: &Sites, recipes: &[Option<&Recipe>]) -> BTreeMap<usize, Refusal> {
    let of_recipe = |(at, recipe): (usize, &Option<&Recipe>)| {
        let edits = recipe.iter().flat_map(|recipe| recipe.edits.iter().map(|(_, edit)| edit).chain(&recipe.own_edits));
        edits.map(|edit| (edit.clone(), at)).collect::<Vec<_>>()
    };
    let all = Vec::from_iter(recipes.iter().enumerate().flat_map(of_recipe).collect::<BTreeSet<_>>());
    let objection = |pair: &[(Edit, usize)]| {
        let ((a, one), (b, other)) = (&pair[0], &pair[1]);
        let name = a.file.strip_prefix(&sites.directory).unwrap_or(&a.file).display().to_string();
        (a != b && a.file == b.file && b.start < a.end).then(|| (*one.max(other), Refusal::Overlap(name)))
    };
    all.windows(2).filter_map(objection).collect()
}

/// A key leaves every instance of the module, and where it is no duplicate its object would be destroyed.
fn casualties(sites: &Sites, recipes: &[Option<&Recipe>]) -> BTreeMap<usize, Refusal> {
    let all: BTreeSet<_> = recipes.iter().flatten().flat_map(|recipe| &recipe.dropped).map(|(each, _)| each).collect();
    recipes
        .iter()
        .enumerate()
        .filter_map(|(at, recipe)| {
            (*recipe)?.dropped.iter().find_map(|(instance, key)| {
                let has_key =
                    |other: &Instance| sites.address(other).is_some_and(|address| filter::key(address) == key);
                let others: Vec<_> =
                    sites.sharing(instance).iter().filter(|other| !all.contains(other) && has_key(other)).collect();
                (!others.is_empty()).then(|| (at, reason(instance, &others)))
            })
        })
        .collect()
}

fn reason(instance: &Instance, others: &[&Instance]) -> Refusal {
    let name = |Instance { workspace, address }: &Instance| {
        if *workspace == instance.workspace { address.clone() } else { format!("{address} in {workspace}") }
    };
    Refusal::SharedBlock(list(others.iter().copied().map(name)))
}
