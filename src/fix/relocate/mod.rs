//! Moves an owner's inline blocks to resources of their own, and imports what is live.

mod imports;
mod overlap;
mod pairing;
mod repetition;
mod standalone;

use super::refusal::{Move as Why, Refusal};
use super::site::Site;
use crate::source::walk::{block_name, span};
use std::ops::Range;

use hcl_edit::structure::Block;

use super::layout;
use super::recipe::Recipe;
use super::sites::Sites;
use crate::catalog::Move;
use crate::report::finding::Finding;
use crate::snapshot::{Address, Name};
use pairing::Entry;
use standalone::{Mover, Standalone};

/// The block is moved for all of its instances, each of which keeps its own entries.
pub fn recipe<'a>(
    how: &Move,
    finding: &Finding,
    site: &Site<'a>,
    attributes: &[Name],
    sites: &Sites<'a>,
) -> Result<Recipe, Refusal> {
    let body = &site.block.body;
    if how.types.family(&site.address.resource_type).is_none()
        || attributes.iter().any(|name| !how.blocks.iter().any(|block| **block == **name))
    {
        return Err(Why::NotAll.into());
    } else if attributes.iter().any(|name| body.has_attribute(name)) {
        return Err(Why::AsAList.into());
    } else if sites.has_unseen_sibling(&site.instance.workspace) {
        return Err(Refusal::UnseenWorkspace);
    } else if let Some(name) = attributes.iter().find(|name| {
        !site.source.mentions(&site.address.modules, &format!("{}.{name}", site.address.local())).is_empty()
    }) {
        return Err(Why::Read(name.clone()).into());
    }
    let owners =
        sites.sharing(&site.instance).iter().map(|instance| sites.of(instance)).collect::<Result<Vec<_>, _>>()?;
    let (mut recipe, mut made, mut removed, mut imports) =
        (Recipe::default(), Vec::<Standalone>::new(), Vec::new(), Vec::new());
    for attribute in attributes {
        let entries = owners.iter().map(|owner| pairing::entries(owner, attribute)).collect::<Result<Vec<_>, _>>()?;
        let entries: Vec<Entry> = entries.into_iter().flatten().collect();
        overlap::check(how, finding, attribute, &entries, sites)?;
        let blocks: Vec<&Block> = body.blocks().filter(|block| block_name(block) == &**attribute).collect();
        for outer in blocks {
            let own: Vec<&Entry> =
                entries.iter().filter(|entry| span(outer).contains(&span(entry.block).start)).collect();
            let mover = Mover::new(how, site, outer, &own)?;
            removed.push(mover.extent());
            for part in &how.parts {
                let Some(standalone) = mover.standalone(part, &made)? else { continue };
                for entry in &own {
                    let address = Address::new(
                        entry.owner.address.modules.clone(),
                        "managed",
                        &how.into,
                        &standalone.name,
                        mover.repetition.key_of(entry),
                    );
                    imports.extend(mover.import_id(entry, part)?.map(|id| (entry.owner, address, id)));
                }
                recipe.expected.new_blocks.push(format!("{}.{}", how.into, standalone.name));
                made.push(standalone);
            }
        }
    }
    let after_owner = layout::line_end(&site.file.text, span(site.block).end);
    let new = (after_owner..after_owner, made.iter().map(|each| format!("\n{}", each.text)).collect());
    recipe.own_edits.extend(
        closing_gaps(&site.file.text, removed).into_iter().chain([new]).map(|(range, text)| site.own_edit(range, text)),
    );
    imports::add(sites, &owners, &imports, &mut recipe)?;
    Ok(recipe)
}

/// Takes out each run of blocks with the blank lines around it, and leaves one blank line where two things meet.
fn closing_gaps(text: &str, mut removed: Vec<Range<usize>>) -> Vec<(Range<usize>, String)> {
    removed.sort_by_key(|range| range.start);
    let runs =
        removed.chunk_by(|a, b| text[a.end..b.start].trim().is_empty()).map(|run| run[0].start..run[run.len() - 1].end);
    let widen = |range: Range<usize>| {
        let (before, after) = (text[..range.start].trim_end(), text[range.end..].trim_start());
        let gap = if before.ends_with('{') || after.starts_with('}') { "" } else { "\n" };
        (layout::line_end(text, before.len())..layout::line_start(text, text.len() - after.len()), gap.to_owned())
    };
    runs.map(widen).collect()
}
