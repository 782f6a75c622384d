//! Moves an owner's inline blocks to resources of their own, and imports what is live.

mod imports;
mod pairing;
mod standalone;
mod twins;

use std::ops::Range;

use hcl_edit::structure::Block;

use super::site::{Site, Sites, span};
use super::{Recipe, layout};
use crate::catalog::{Catalog, Move};
use crate::report::finding::Finding;
use pairing::{includes, match_elements};
use standalone::{Mover, Standalone};

pub fn recipe(how: &Move, finding: &Finding, site: &Site, sites: &Sites, catalog: &Catalog) -> Result<Recipe, String> {
    let attributes: Vec<&String> = site.subject.iter().flat_map(|subject| &subject.attributes).collect();
    let body = &site.block.body;
    if how.types.family(&site.address.kind).is_none() || attributes.iter().any(|name| !how.blocks.contains(name)) {
        return Err("not all that is contested can be moved to resources of its own".to_owned());
    } else if body.get_blocks("dynamic").any(|block| attributes.iter().any(|name| block.has_labels(&[name.as_str()]))) {
        return Err("its entries come from a dynamic block".to_owned());
    } else if site.address.key.is_some() || attributes.iter().any(|name| body.has_attribute(name)) {
        return Err("the owner has count or for_each, or gives its entries as a list and not as blocks".to_owned());
    } else if sites.shares_root(site) {
        return Err("several workspaces share its root module, and an import fits only one".to_owned());
    } else if let Some(name) =
        attributes.iter().find(|name| site.mentions(&format!("{}.{name}", site.address.local())) > 0)
    {
        return Err(format!("something refers to its {name}, which would then hold the other entries too"));
    }
    let live = site.live.ok_or("the owner's id is not known; plan again")?;
    let (mut recipe, mut made) = (Recipe::default(), Vec::<Standalone>::new());
    let (mut removed, owner_id) = (Vec::new(), live.get("id").text());
    for attribute in attributes {
        let blocks: Vec<&Block> = body.get_blocks(attribute).collect();
        let members = twins::members((finding, owner_id), (attribute, &how.parent), sites, catalog);
        for (block, element) in blocks.iter().zip(match_elements(&blocks, site.wanted.get(attribute).elements())?) {
            let is_live = live.get(attribute).elements().iter().any(|other| includes(other, element));
            if !is_live && !live.is_null() {
                return Err("an inline entry is not in place yet, so it cannot be imported; apply first".to_owned());
            }
            let mover = Mover { how, site, block, element, owner_id };
            if let Some((twin, _)) = members.iter().find(|(_, member)| twins::may_be_twins(&mover, member)) {
                return Err(format!(
                    "{twin} may declare the same entry as an inline block, so it takes a choice between two owners"
                ));
            }
            removed.push(mover.extent());
            for part in &how.parts {
                made.extend(mover.standalone(part, &made)?);
            }
        }
    }
    recipe.edits.extend(closing_gaps(&site.file.text, removed).into_iter().map(|(range, text)| site.edit(range, text)));
    let after_owner = layout::line_end(&site.file.text, span(site.block).end);
    recipe
        .edits
        .push(site.edit(after_owner..after_owner, made.iter().map(|each| format!("\n{}", each.text)).collect()));
    imports::add(site, how, &made, &mut recipe)?;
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
