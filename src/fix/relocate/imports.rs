//! Imports the entries that are live, so that none is dropped and made again.

use super::standalone::Standalone;
use crate::catalog::Move;
use crate::fix::site::Site;
use crate::fix::{Edit, Recipe, Step, layout};
use crate::snapshot::Address;

const APPLY: &str = "Apply. The entries that moved should be imported, and none removed.";

/// Import blocks go in the root module. Before Terraform 1.5 there are only commands.
pub fn add(site: &Site, how: &Move, made: &[Standalone], recipe: &mut Recipe) -> Result<(), String> {
    let plan = site.history.runs.iter().rev().find_map(|run| run.plan.as_ref());
    let has_blocks =
        plan.and_then(|plan| plan.version.as_deref()).is_none_or(|version| natord::compare(version, "1.5").is_ge());
    let mut blocks = String::new();
    for (each, id) in made.iter().filter_map(|each| Some((each, each.import_id.as_deref()?))) {
        let address = Address::new(site.address.modules.clone(), "managed", &how.into, &each.name, None);
        if has_blocks {
            let lines = [format!("  to = {address}"), format!("  id = {}", layout::quoted(id))];
            blocks += &format!("\n{}", layout::block("import", &lines));
        } else {
            recipe.steps.push(Step::new(
                site,
                "Import the entry, which stays in place.",
                ["import", address.as_str(), id],
            ));
        }
    }
    if blocks.is_empty() {
        recipe.steps.push(Step::new(site, APPLY, ["apply"]));
        return Ok(());
    }
    let tidy = "Then delete the import blocks, whose ids fit no other workspace.";
    recipe.steps.push(Step::new(site, format!("{APPLY} {tidy}"), ["apply"]));
    match (site.address.modules.first(), recipe.edits.last_mut()) {
        (Some(call), _) => recipe.own_edits.push(beside_call(site, &call.name, blocks)?),
        // One edit keeps them after the new resources.
        (None, last) => last.into_iter().for_each(|(_, edit)| edit.text += &blocks),
    }
    Ok(())
}

fn beside_call(site: &Site, name: &str, text: String) -> Result<Edit, String> {
    let place = site.source.module.calls.get(name).and_then(|call| call.block.place.as_ref());
    let file = place
        .and_then(|place| site.source.files.get(&place.file))
        .filter(|file| !file.name.contains("override.") && !site.source.directory.join(&file.name).is_symlink())
        .ok_or("the file that calls its module cannot take import blocks")?;
    let path = dunce::canonicalize(site.source.directory.join(&file.name)).map_err(|error| error.to_string())?;
    Ok(Edit { file: path, start: file.text.len(), end: file.text.len(), text })
}
