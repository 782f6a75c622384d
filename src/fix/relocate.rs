//! Moves an owner's inline blocks to resources of their own, and imports what is live.

use std::ops::Range;

use hcl_edit::structure::{Attribute, Block};

use super::literal::constant;
use super::site::{Site, Sites, span};
use super::{Edit, Recipe, Step, layout};
use crate::catalog::Move;
use crate::diagnosis::diff::{same, without};
use crate::diagnosis::equivalence::equivalence;
use crate::snapshot::{Address, Value};

/// One new resource.
struct Standalone {
    name: String,
    text: String,
    import_id: Option<String>,
}

pub fn recipe(how: &Move, site: &Site, sites: &Sites) -> Result<Recipe, String> {
    let attributes: Vec<&String> = site.subject.iter().flat_map(|subject| &subject.attributes).collect();
    let body = &site.block.body;
    if how.types.family(&site.address.kind).is_none() || attributes.iter().any(|name| !how.blocks.contains(name)) {
        return Err("not all that is contested can be moved to resources of its own".to_owned());
    } else if body.get_blocks("dynamic").any(|block| attributes.iter().any(|name| block.has_labels(&[name.as_str()]))) {
        return Err("its entries come from a dynamic block".to_owned());
    } else if site.address.key.is_some() || attributes.iter().any(|name| body.has_attribute(name)) {
        return Err("the owner has count or for_each, or gives its entries as a list and not as blocks".to_owned());
    } else if sites.with_same_root(site) > 1 {
        return Err("several workspaces share its root module, and an import fits only one".to_owned());
    }
    let live = site.live.ok_or("the owner's id is not known; plan again")?;
    let (mut recipe, mut made) = (Recipe::default(), Vec::<Standalone>::new());
    let mut removed: Vec<Range<usize>> = Vec::new();
    for attribute in attributes {
        let blocks: Vec<&Block> = body.get_blocks(attribute).collect();
        for (block, element) in blocks.iter().zip(match_elements(&blocks, site.wanted.get(attribute).elements())?) {
            let is_live = live.get(attribute).elements().iter().any(|other| includes(other, element));
            if !is_live && !live.is_null() {
                return Err("an inline entry is not in place yet, so it cannot be imported; apply first".to_owned());
            }
            let mover = Mover { how, site, block, element, owner_id: live.get("id").text() };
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
    import(site, how, &made, &mut recipe)?;
    Ok(recipe)
}

/// Import blocks go in the root module. Before Terraform 1.5 there are only commands.
fn import(site: &Site, how: &Move, made: &[Standalone], recipe: &mut Recipe) -> Result<(), String> {
    let plan = site.history.runs.iter().rev().find_map(|run| run.plan.as_ref());
    let has_blocks =
        plan.and_then(|plan| plan.version.as_deref()).is_none_or(|version| natord::compare(version, "1.5").is_ge());
    let mut blocks = String::new();
    for (each, id) in made.iter().filter_map(|each| Some((each, each.import_id.as_deref()?))) {
        let address = Address::new(site.address.modules.clone(), "managed", &how.into, &each.name, None);
        match has_blocks {
            true => {
                blocks += &format!(
                    "\n{}",
                    layout::block(
                        "import",
                        &[
                            format!("  to = {address}"),
                            format!("  id = {}", layout::literal(&Value::Text(id.into())).unwrap_or_default())
                        ]
                    )
                )
            }
            false => recipe
                .steps
                .push(Step::new("Import the entry, which stays in place.", ["import", address.as_str(), id])),
        }
    }
    recipe.steps.push(Step::new("Apply. The plan should only import and create, and remove nothing.", ["apply"]));
    if blocks.is_empty() {
        return Ok(());
    }
    let caller =
        site.address.modules.first().and_then(|step| site.source.module.calls.get(&step.name)?.block.place.as_ref());
    let file = caller.and_then(|place| site.source.files.get(&place.file)).unwrap_or(site.file);
    let path = dunce::canonicalize(site.source.directory.join(&file.name)).map_err(|error| error.to_string())?;
    // Beside the new resources if they are in the root module. One edit keeps them in order.
    match recipe.edits.last_mut().filter(|_| caller.is_none()) {
        Some((_, edit)) => edit.text += &blocks,
        None => recipe.own_edits.push(Edit { file: path, start: file.text.len(), end: file.text.len(), text: blocks }),
    }
    Ok(())
}

/// A set has no order, so each block is paired with the one planned element that agrees with its literals.
fn match_elements<'a>(blocks: &[&Block], elements: &'a [Value]) -> Result<Vec<&'a Value>, String> {
    let agrees = |block: &Block, element: &Value| {
        let is_literal_of = |attribute: &Attribute, value: &Value| {
            constant(&attribute.value)
                .is_none_or(|literal| same(&literal, value) || equivalence(value, &literal).is_some())
        };
        let is_written = |name: &str| block.body.has_attribute(name);
        block.body.attributes().all(|attribute| is_literal_of(attribute, element.get(&attribute.key)))
            && element.entries().iter().all(|(name, value)| is_written(name) || value.is_blank() || value.has_unknown())
    };
    let mut found: Vec<Option<usize>> = vec![None; blocks.len()];
    for _ in 0..blocks.len().min(8) {
        for (at, block) in blocks.iter().enumerate() {
            let free: Vec<_> = (0..elements.len())
                .filter(|element| !found.contains(&Some(*element)) && agrees(block, &elements[*element]))
                .collect();
            found[at] = found[at].or(free.first().copied().filter(|_| free.len() == 1));
        }
    }
    let matched = found.into_iter().map(|at| Some(&elements[at?])).collect::<Option<Vec<_>>>();
    matched
        .filter(|_| blocks.len() == elements.len() && !blocks.is_empty())
        .ok_or_else(|| "its inline blocks cannot be told apart in the plan, or have changed since".to_owned())
}

/// The API may merge entries that differ only in their lists.
fn includes(live: &Value, wanted: &Value) -> bool {
    let holds = |(name, value): &(crate::snapshot::Name, Value)| {
        value.is_blank()
            || without(value.elements(), live.get(name).elements()).is_empty()
            || equivalence(live.get(name), value).is_some()
    };
    wanted.entries().iter().all(holds)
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

struct Mover<'a> {
    how: &'a Move,
    site: &'a Site<'a>,
    block: &'a Block,
    element: &'a Value,
    owner_id: Option<&'a str>,
}

impl Mover<'_> {
    /// The block's whole lines, with the comments just above it.
    fn extent(&self) -> Range<usize> {
        let (text, range) = (&self.site.file.text, span(self.block));
        let mut start = layout::line_start(text, range.start);
        while start > 0
            && ["#", "//"].iter().any(|sign| {
                text[layout::line_start(text, start - 1)..].trim_start_matches([' ', '\t']).starts_with(sign)
            })
        {
            start = layout::line_start(text, start - 1);
        }
        start..layout::line_end(text, range.end)
    }

    /// `None` if the block has nothing of this part.
    fn standalone(&self, part: &[String], made: &[Standalone]) -> Result<Option<Standalone>, String> {
        let (how, site, text) = (self.how, self.site, &self.site.file.text);
        let is_used = |name: &&String| self.block.body.has_attribute(name) && !self.element.get(name).is_blank();
        let is_known = |name: &str| how.shared.iter().chain(how.parts.iter().flatten()).any(|known| known == name);
        let is_computed_as_empty = |name: &String| {
            self.block.body.get_attribute(name).is_some_and(|attribute| constant(&attribute.value).is_none())
                && !is_used(&name)
        };
        if self.block.body.blocks().next().is_some()
            || !self.block.body.attributes().all(|attribute| is_known(&attribute.key))
            || !site.text(self.block).contains('\n')
            || site.text(self.block).contains("<<")
        {
            return Err("an inline block has an argument or a layout that cannot be carried over".to_owned());
        } else if !how.parts.iter().flatten().any(|name| is_used(&name))
            || (part.iter().any(is_computed_as_empty) && !part.iter().any(|name| is_used(&name)))
        {
            return Err(
                "an inline block has a list that is empty for now, which a resource of its own cannot have".to_owned()
            );
        } else if !part.iter().any(|name| is_used(&name)) {
            return Ok(None);
        }
        let (kind, owner) = (self.block.ident.as_str(), site.address.local());
        let mut lines: Vec<String> = how
            .inherits
            .iter()
            .filter_map(|name| site.block.body.get_attribute(name))
            .map(|attribute| format!("  {}", site.text(attribute)))
            .collect();
        lines.push(format!("  {} = {owner}.id", how.parent));
        lines.extend(how.block_as.iter().map(|name| format!("  {name} = \"{kind}\"")));
        let (mut at, closing) =
            (layout::line_end(text, span(self.block).start), layout::line_start(text, span(self.block).end - 1));
        for attribute in self.block.body.attributes() {
            let (key, end) = (attribute.key.as_str(), layout::line_end(text, span(attribute).end));
            let is_kept = part.iter().any(|name| name == key)
                || (how.shared.iter().any(|name| name == key)
                    && constant(&attribute.value).is_none_or(|value| !value.is_empty()));
            lines.extend(
                text[at..layout::line_start(text, span(attribute).start)]
                    .lines()
                    .map(|line| format!("{}\n", outdent(line))),
            );
            if is_kept {
                let moved = format!("{}{}", self.value(attribute)?, &text[span(attribute).end..end]);
                let indented: Vec<_> = moved
                    .lines()
                    .enumerate()
                    .map(|(number, line)| if number == 0 { line } else { outdent(line) })
                    .collect();
                lines.push(format!("  {} = {}", how.rename.get(key).map_or(key, String::as_str), indented.join("\n")));
            }
            at = end;
        }
        lines.extend(text[at..closing.max(at)].lines().map(|line| outdent(line).to_owned()));

        let is_taken = |name: &String| {
            made.iter().any(|other| other.name == *name)
                || site
                    .module_files()
                    .flat_map(|file| file.body.get_blocks("resource"))
                    .any(|block| block.has_exact_labels(&[&*how.into, name]))
        };
        let stem = format!("{}_{kind}", owner.rsplit('.').next().unwrap_or(owner));
        let name = (1..).map(|number| format!("{stem}_{number}")).find(|name| !is_taken(name)).unwrap_or(stem);
        let above = text[self.extent().start..layout::line_start(text, span(self.block).start)]
            .lines()
            .map(|line| format!("{}\n", line.trim()))
            .collect::<String>();
        let import_id = self.owner_id.map(|owner_id| self.import_id(owner_id, part)).transpose()?;
        Ok(Some(Standalone {
            text: above + &layout::block(&format!("resource \"{}\" \"{name}\"", how.into), &lines),
            name,
            import_id,
        }))
    }

    fn value(&self, attribute: &Attribute) -> Result<&str, String> {
        let key = attribute.key.as_str();
        match attribute.value.as_array().filter(|list| list.len() == 1).and_then(|list| list.get(0)) {
            _ if !self.how.one_of_list.iter().any(|name| name == key) => Ok(self.site.text(&attribute.value)),
            Some(only) => Ok(self.site.text(only)),
            None => Err(format!("an inline block lists several {key}, or computes them; give each a block of its own")),
        }
    }

    fn import_id(&self, owner_id: &str, part: &[String]) -> Result<String, String> {
        let words = |name: &String| -> Vec<Option<String>> {
            let word = |value: &Value| {
                if *value == Value::Bool(true) { Some(name.clone()) } else { value.scalar_text().map(str::to_owned) }
            };
            self.element.get(name).elements().iter().map(word).collect()
        };
        let pieces = self.how.import.iter().flat_map(|piece| match piece.as_str() {
            "id" => vec![Some(owner_id.to_owned())],
            "block" => vec![Some(self.block.ident.as_str().to_owned())],
            "part" => part.iter().filter(|name| !self.element.get(name).is_blank()).flat_map(words).collect(),
            _ => words(piece),
        });
        Ok(pieces.collect::<Option<Vec<_>>>().ok_or("an import id would hold a sensitive or unknown value")?.join("_"))
    }
}

fn outdent(line: &str) -> &str {
    line.strip_prefix("  ").unwrap_or(line)
}
