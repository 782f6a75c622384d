//! Imports the entries that are live, so that none is dropped and made again.

use crate::fix::layout;
use crate::fix::recipe::Recipe;
use crate::fix::refusal::Refusal;
use crate::fix::site::Instance;
use crate::fix::site::{Edit, Site};
use crate::fix::sites::Sites;
use crate::fix::steps::Step;
use crate::snapshot::Address;

const APPLY: &str = "Apply. The entries that moved should be imported, and none removed.";
const HAS_IMPORT_BLOCKS: &str = "1.5";

/// Import blocks go in the root module. Where workspaces share the source, and in old versions, commands take their
/// place, so that the patch holds no workspace's ids.
pub fn add(
    sites: &Sites,
    owners: &[Site],
    imports: &[(&Site, Address, String)],
    recipe: &mut Recipe,
) -> Result<(), Refusal> {
    let Some(first) = owners.first() else { return Ok(()) };
    let has_blocks = first.is_at_least(HAS_IMPORT_BLOCKS, &[])
        && owners.iter().all(|owner| owner.id.workspace == first.id.workspace)
        && !sites.shares_root(first)
        && !first.source.is_unit();
    let mut blocks = String::new();
    for (owner, address, id) in imports {
        if has_blocks {
            blocks += &format!(
                "\n{}",
                layout::block("import", &[format!("  to = {address}"), format!("  id = {}", layout::quoted(id))])
            );
            recipe.expected.imported.push(Instance { address: address.to_string(), ..owner.instance.clone() });
        } else {
            recipe.steps.push(Step::new(
                owner,
                "Import the entry, which stays in place.",
                ["import", address.as_str(), id],
            ));
        }
    }
    let tidy = if blocks.is_empty() { "" } else { " Then delete the import blocks, whose ids fit no other workspace." };
    recipe.steps.extend(owners.iter().map(|owner| Step::new(owner, format!("{APPLY}{tidy}"), ["apply"])));
    match (first.address.modules.get(..1), recipe.own_edits.last_mut()) {
        _ if blocks.is_empty() => {}
        (Some(outermost), _) => {
            let call = first.source.call(outermost).filter(|(file, _)| !file.name.contains("override."));
            let (file, _) = call.ok_or_else(|| Refusal::Overridden(format!("module.{}", outermost[0].name)))?;
            sites.check_file(first.source, file)?;
            recipe.own_edits.push(Edit::of(file, (file.text.len()..file.text.len(), blocks)));
        }
        // One edit keeps them after the new resources.
        (None, last) => last.into_iter().for_each(|edit| edit.text += &blocks),
    }
    Ok(())
}
