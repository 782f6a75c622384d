//! Turns findings into edits of the source. Whatever is in doubt gets no edit: a wrong patch is far worse than none.

mod changes;
mod filter;
mod flag;
mod ignore;
mod layout;
mod literal;
mod relocate;
mod site;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::catalog::{Catalog, PatchEdit};
use crate::diagnosis::Workspace;
use crate::diagnosis::finding::{Cause, Finding, Verdict};
use crate::diagnosis::wording::list;
use crate::read::KnownSecrets;
use site::{Site, Sites};

pub use changes::Changes;

/// What becomes of one finding.
pub struct Outcome<'a> {
    pub finding: &'a Finding,
    /// The steps that follow the patch, or why there is no patch.
    pub result: Result<Vec<Step>, String>,
}

pub struct Step {
    pub text: String,
    /// Terraform's arguments.
    pub command: Vec<String>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Edit {
    file: PathBuf,
    start: usize,
    end: usize,
    text: String,
}

/// A workspace and an address.
type Instance = (String, String);

#[derive(Default)]
struct Recipe {
    /// By the instance whose block they change.
    edits: Vec<(Instance, Edit)>,
    /// Edits that serve only this finding, such as imports.
    own_edits: Vec<Edit>,
    /// Paths to add to `ignore_changes`, which several findings may do to one block.
    ignores: Vec<(Instance, String)>,
    steps: Vec<Step>,
}

impl Step {
    fn new<const N: usize>(text: impl Into<String>, command: [&str; N]) -> Self {
        Self { text: text.into(), command: command.map(str::to_owned).to_vec() }
    }
}

pub fn plan<'a>(
    findings: &[&'a Finding],
    workspaces: &[Workspace],
    catalog: &Catalog,
    secrets: &KnownSecrets,
    directory: &Path,
) -> Result<(Changes, Vec<Outcome<'a>>), String> {
    let sites = Sites::new(workspaces, directory)?;
    let checked = |finding: &&Finding| {
        recipe(finding, &sites, catalog)
            .and_then(|recipe| Changes::new(&sites, edits(&sites, [&recipe])?, secrets).map(|_| recipe))
    };
    let mut recipes: Vec<_> = findings.iter().map(checked).collect();
    // Refusing one finding can leave another's block shared with an instance that is no longer patched.
    while let Some((at, reason)) = first_objection(&sites, &recipes) {
        recipes[at] = Err(reason);
    }
    let changes = Changes::new(&sites, edits(&sites, recipes.iter().flatten())?, secrets)
        .map_err(|reason| format!("{reason}. Take one finding at a time with --finding"))?;
    Ok((
        changes,
        findings
            .iter()
            .zip(recipes)
            .map(|(finding, recipe)| Outcome { finding, result: recipe.map(|recipe| recipe.steps) })
            .collect(),
    ))
}

fn recipe(finding: &Finding, sites: &Sites, catalog: &Catalog) -> Result<Recipe, String> {
    let patch = catalog
        .patches
        .iter()
        .find(|patch| finding.catalog_entry.as_ref().is_some_and(|entry| patch.entries.contains(entry)));
    let roots = || finding.roots.iter().map(|root| sites.find(root)).collect::<Result<Vec<Site>, _>>();
    let owner = || match finding.roots.iter().filter(|root| !root.attributes.is_empty()).collect::<Vec<_>>()[..] {
        [owner] => sites.find(owner),
        _ => Err("more than one resource owns what is contested".to_owned()),
    };
    match (patch.map(|patch| &patch.edit), finding.cause) {
        (Some(PatchEdit::Move(how)), _) => relocate::recipe(how, &owner()?, sites),
        (Some(PatchEdit::IgnoreUnset {}), _) => ignore::unset_list(&owner()?),
        (Some(PatchEdit::Set { argument, value, again, restore }), _) => {
            let entry = catalog.singletons.iter().find(|entry| Some(&entry.id) == finding.catalog_entry.as_ref());
            flag::recipe(&roots()?, (argument, value), (again, restore), |value| {
                entry.is_some_and(|entry| entry.is_blind(value))
            })
        }
        (Some(PatchEdit::Filter {}), _) => {
            let entry = catalog.repeated.iter().find(|entry| Some(&entry.id) == finding.catalog_entry.as_ref());
            filter::recipe(entry.ok_or("the catalogue's patch does not fit its entry")?, &roots()?)
        }
        (None, Cause::Normalization) => literal::recipe(&owner()?),
        (None, Cause::ExternalWriter) if finding.roots.iter().all(|root| !root.attributes.is_empty()) => {
            ignore::outside_change(&owner()?)
        }
        (None, Cause::SharedOwnership | Cause::DuplicateOwner) => {
            Err("it takes a choice between two owners".to_owned())
        }
        _ if finding.verdict == Verdict::Pending => Err("nothing is known to be wrong".to_owned()),
        _ => Err("the right edit depends on what the configuration is meant to do".to_owned()),
    }
}

fn edits<'a>(sites: &Sites, recipes: impl IntoIterator<Item = &'a Recipe>) -> Result<BTreeSet<Edit>, String> {
    let (mut edits, mut ignores) = (BTreeSet::new(), BTreeMap::<&Instance, BTreeSet<&str>>::new());
    for recipe in recipes {
        edits.extend(recipe.edits.iter().map(|(_, edit)| edit).chain(&recipe.own_edits).cloned());
        for (instance, path) in &recipe.ignores {
            ignores.entry(instance).or_default().insert(path);
        }
    }
    for (instance, paths) in ignores {
        edits.extend(ignore::edit(&sites.of(instance)?, paths)?);
    }
    Ok(edits)
}

/// A block may be edited only if every instance that it declares needs the very same edit.
fn first_objection(sites: &Sites, recipes: &[Result<Recipe, String>]) -> Option<(usize, String)> {
    let needs = |recipe: &'_ Recipe| -> Vec<(Instance, String)> {
        let edits =
            recipe.edits.iter().map(|(instance, edit)| (instance.clone(), format!("{} {}", edit.start, edit.text)));
        edits.chain(recipe.ignores.iter().cloned()).collect()
    };
    let all: BTreeSet<_> = recipes.iter().flatten().flat_map(needs).collect();
    let mut agreed = BTreeSet::new();
    recipes.iter().enumerate().find_map(|(at, recipe)| {
        needs(recipe.as_ref().ok()?).into_iter().find_map(|(instance, need)| {
            let sharing = sites.sharing(&instance);
            let is_new = agreed.insert((sharing.first().cloned(), need.clone()));
            let others: Vec<_> = sharing
                .iter()
                .filter(|other| is_new && !all.contains(&((*other).clone(), need.clone())))
                .map(
                    |(workspace, address)| {
                        if *workspace == instance.0 { address.clone() } else { format!("{address} in {workspace}") }
                    },
                )
                .collect();
            (!others.is_empty())
                .then(|| (at, format!("its block also declares {}, which this patch is not for", list(others))))
        })
    })
}
