//! Finds a recipe that would also change an instance that it is not for.

use std::collections::BTreeSet;

use super::filter;
use super::recipe::{Instance, Recipe};
use super::sites::Sites;
use crate::report::wording::list;

/// A block may be edited only if every instance that it declares needs the very same edit.
pub fn first_objection(sites: &Sites, recipes: &[Option<&Recipe>]) -> Option<(usize, String)> {
    let needs = |recipe: &'_ Recipe| -> Vec<(Instance, String)> {
        let edits =
            recipe.edits.iter().map(|(instance, edit)| (instance.clone(), format!("{} {}", edit.start, edit.text)));
        edits.collect()
    };
    let all: BTreeSet<_> = recipes.iter().copied().flatten().flat_map(needs).collect();
    let mut agreed = BTreeSet::new();
    recipes.iter().enumerate().find_map(|(at, recipe)| {
        needs((*recipe)?).into_iter().find_map(|(instance, need)| {
            let sharing = sites.sharing(&instance);
            let is_new = agreed.insert((sharing.first().cloned(), need.clone()));
            let others: Vec<_> =
                sharing.iter().filter(|other| is_new && !all.contains(&((*other).clone(), need.clone()))).collect();
            (!others.is_empty()).then(|| (at, reason(&instance, others)))
        })
    })
}

/// A key leaves every instance of the module, and where it is no duplicate its object would be destroyed.
pub fn first_casualty(sites: &Sites, recipes: &[Option<&Recipe>]) -> Option<(usize, String)> {
    let all: BTreeSet<_> = recipes.iter().flatten().flat_map(|recipe| &recipe.dropped).map(|(each, _)| each).collect();
    recipes.iter().enumerate().find_map(|(at, recipe)| {
        (*recipe)?.dropped.iter().find_map(|(instance, key)| {
            let has_key = |other: &Instance| sites.address(other).is_some_and(|address| filter::key(address) == key);
            let others: Vec<_> =
                sites.sharing(instance).iter().filter(|other| !all.contains(other) && has_key(other)).collect();
            (!others.is_empty()).then(|| (at, reason(instance, others)))
        })
    })
}

pub fn reason(instance: &Instance, others: Vec<&Instance>) -> String {
    let name = |(workspace, address): &Instance| {
        if *workspace == instance.0 { address.clone() } else { format!("{address} in {workspace}") }
    };
    format!("its block also declares {}, which this patch is not for", list(others.into_iter().map(name)))
}
