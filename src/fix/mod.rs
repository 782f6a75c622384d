//! Turns findings into edits of the source. Whatever is in doubt gets no edit: a wrong patch is far worse than none.

mod changes;
mod filter;
mod flag;
mod ignore;
mod layout;
mod literal;
mod relocate;
mod sharing;
mod site;
mod steps;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::catalog::{Catalog, PatchEdit};
use crate::diagnosis::Workspace;
use crate::read::KnownSecrets;
use crate::report::finding::{Cause, Finding, Verdict};
use sharing::{first_casualty, first_objection};
use site::{Site, Sites};

pub use changes::Changes;
pub use steps::{Step, in_order};

/// What becomes of one finding.
pub struct Outcome<'a> {
    pub finding: &'a Finding,
    /// The steps that follow the patch, or why there is no patch.
    pub result: Result<Vec<Step>, String>,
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
    /// Keys to leave out of a `for_each`, which several findings may also do to one block.
    dropped: Vec<(Instance, String)>,
    steps: Vec<Step>,
    /// What the configuration declares, and would no longer enforce.
    gives_up: Option<String>,
}

/// What a patch is made for.
pub struct Request<'a> {
    pub workspaces: &'a [Workspace],
    pub catalog: &'a Catalog,
    /// What the patch must not show; `None` if it is only to be written.
    pub secrets: Option<&'a KnownSecrets>,
    /// No file outside it is changed.
    pub directory: &'a Path,
    /// The root module of each workspace that the settings declare, whether or not it is in view.
    pub declared_roots: &'a [PathBuf],
    pub allows_unsafe: bool,
}

pub fn plan<'a>(findings: &[&'a Finding], request: &Request) -> Result<(Changes, Vec<Outcome<'a>>), String> {
    let (sites, secrets) = (Sites::new(request)?, request.secrets);
    let recipes = recipes(findings, &sites, request);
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

/// Shows with each alarm the HCL of its safe patch. Nothing else is ever printed as HCL, since people paste it.
pub fn illustrate(findings: &mut [Finding], request: &Request) {
    let alarms: Vec<&Finding> = findings.iter().filter(|finding| finding.needs_action()).collect();
    let Some(sites) = (!alarms.is_empty()).then(|| Sites::new(request).ok()).flatten() else { return };
    let show = |recipe: Recipe| Changes::new(&sites, edits(&sites, [&recipe]).ok()?, request.secrets).ok();
    let recipes = recipes(&alarms, &sites, request);
    let shown: Vec<_> = recipes.into_iter().map(|recipe| Some(show(recipe.ok()?)?.hcl())).collect();
    for (finding, hcl) in findings.iter_mut().filter(|finding| finding.needs_action()).zip(shown) {
        finding.fix.hcl = hcl;
    }
}

fn recipes(findings: &[&Finding], sites: &Sites, request: &Request) -> Vec<Result<Recipe, String>> {
    let checked = |finding: &&Finding| match recipe(finding, sites, request.catalog)? {
        Recipe { gives_up: Some(what), .. } if !request.allows_unsafe => {
            Err(format!("the patch would stop enforcing {what}, which is declared. `tfflap fix --unsafe` writes it"))
        }
        recipe => Changes::new(sites, edits(sites, [&recipe])?, request.secrets).map(|_| recipe),
    };
    let mut recipes: Vec<_> = findings.iter().map(checked).collect();
    // Refusing one finding can leave another's block shared with an instance that is no longer patched.
    while let Some((at, reason)) = first_objection(sites, &recipes).or_else(|| first_casualty(sites, &recipes)) {
        recipes[at] = Err(reason);
    }
    recipes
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
        (Some(PatchEdit::Move(how)), _) => relocate::recipe(how, finding, &owner()?, sites, catalog),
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
    let mut dropped = BTreeMap::<&Instance, BTreeSet<&str>>::new();
    for recipe in recipes {
        for (instance, key) in &recipe.dropped {
            dropped.entry(sites.sharing(instance).first().unwrap_or(instance)).or_default().insert(key);
        }
        edits.extend(recipe.edits.iter().map(|(_, edit)| edit).chain(&recipe.own_edits).cloned());
        for (instance, path) in &recipe.ignores {
            ignores.entry(instance).or_default().insert(path);
        }
    }
    for (instance, paths) in ignores {
        edits.extend(ignore::edit(&sites.of(instance)?, paths)?);
    }
    for (instance, keys) in dropped {
        edits.insert(filter::edit(&sites.of(instance)?, keys)?);
    }
    Ok(edits)
}
