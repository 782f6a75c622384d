//! Writes one inline block as resources of its own.

use hcl_edit::expr::Expression;
use hcl_edit::structure::{Attribute, Block};

use crate::fix::refusal::{Move as Why, Refusal};
use crate::fix::site::Site;
use crate::source::walk::{block_name, mentions_within, span};
use std::ops::Range;

use super::pairing::Entry;
use super::repetition::Repetition;
use crate::catalog::Move;
use crate::fix::layout;

/// One new resource.
pub struct Standalone {
    pub name: String,
    pub text: String,
}

pub struct Mover<'s, 'a> {
    how: &'s Move,
    site: &'s Site<'a>,
    /// The inline or dynamic block.
    outer: &'a Block,
    /// The one that has the arguments.
    block: &'a Block,
    entries: &'s [&'s Entry<'s, 'a>],
    pub repetition: Repetition,
}

impl<'s, 'a> Mover<'s, 'a> {
    pub fn new(
        how: &'s Move,
        site: &'s Site<'a>,
        outer: &'a Block,
        entries: &'s [&'s Entry<'s, 'a>],
    ) -> Result<Self, Refusal> {
        let block = outer.body.get_blocks("content").next().filter(|_| outer.has_ident("dynamic")).unwrap_or(outer);
        Ok(Self { how, site, outer, block, entries, repetition: Repetition::of(site, outer, entries)? })
    }

    /// The block's whole lines, with the comments just above it.
    pub fn extent(&self) -> Range<usize> {
        let (text, range) = (&self.site.file.text, span(self.outer));
        let mut start = layout::line_start(text, range.start);
        let is_comment = |line: &str| (line.starts_with('#') || line.starts_with("//")) && !line.contains("*/");
        while start > 0 && is_comment(text[layout::line_start(text, start - 1)..start].trim()) {
            start = layout::line_start(text, start - 1);
        }
        start..layout::line_end(text, range.end)
    }

    /// `None` if the block has nothing of this part.
    pub fn standalone(&self, part: &[String], made: &[Standalone]) -> Result<Option<Standalone>, Refusal> {
        let (how, site, text) = (self.how, self.site, &self.site.file.text);
        let is_used = |name: &&String| {
            self.block.body.has_attribute(name) && self.entries.iter().all(|entry| !entry.element.get(name).is_blank())
        };
        let is_known = |name: &str| how.shared.iter().chain(how.parts.iter().flatten()).any(|known| known == name);
        let is_computed_as_empty = |name: &String| {
            self.block.body.get_attribute(name).is_some_and(|attribute| !mentions_within(&attribute.value).is_empty())
                && !is_used(&name)
        };
        if self.block.body.blocks().next().is_some()
            || !self.block.body.attributes().all(|attribute| is_known(&attribute.key))
            || !site.text(self.block).contains('\n')
            || site.text(self.block).contains("<<")
            || text[self.extent()].lines().any(layout::has_block_comment)
        {
            return Err(Why::Unusual.into());
        } else if !how.parts.iter().flatten().any(|name| is_used(&name))
            || (part.iter().any(is_computed_as_empty) && !part.iter().any(|name| is_used(&name)))
        {
            return Err(Why::EmptyList.into());
        } else if !part.iter().any(|name| is_used(&name)) {
            return Ok(None);
        }
        let (kind, owner) = (block_name(self.outer), site.address.local());
        let mut lines: Vec<String> = how
            .inherits
            .iter()
            .filter_map(|name| site.block.body.get_attribute(name))
            .map(|attribute| format!("  {}", site.text(attribute)))
            .collect();
        lines.splice(0..0, self.repetition.line.iter().map(|line| format!("  {line}\n\n")));
        lines.push(format!("  {} = {owner}{}.id", how.parent, self.repetition.owner_key));
        lines.extend(how.block_as.iter().map(|name| format!("  {name} = \"{kind}\"")));
        let surplus = layout::indent(text, span(self.block).start);
        let outdent = |line: &'a str| line.strip_prefix(surplus).unwrap_or(line);
        let (mut at, closing) =
            (layout::line_end(text, span(self.block).start), layout::line_start(text, span(self.block).end - 1));
        for attribute in self.block.body.attributes() {
            let (key, end) = (attribute.key.as_str(), layout::line_end(text, span(attribute).end));
            let is_kept = part.iter().any(|name| name == key)
                || (how.shared.iter().any(|name| name == key)
                    && !matches!(site.text(&attribute.value), "null" | "[]" | "\"\""));
            lines.extend(
                text[at..layout::line_start(text, span(attribute).start)]
                    .lines()
                    .map(|line| format!("{}\n", outdent(line))),
            );
            if is_kept {
                let moved = format!(
                    "{}{}",
                    self.repetition.translate(site, self.value(attribute)?),
                    &text[span(attribute).end..end]
                );
                let indented = moved.trim_end().replace(&format!("\n{surplus}"), "\n");
                lines.push(format!("  {} = {}", how.rename.get(key).map_or(key, String::as_str), indented));
            }
            at = end;
        }
        lines.extend(text[at..closing.max(at)].lines().map(|line| outdent(line).to_owned()));

        let is_taken = |name: &String| {
            made.iter().any(|other| other.name == *name)
                || !site.source.blocks(&site.address.modules, &format!("{}.{name}", how.into)).is_empty()
        };
        let stem = format!("{}_{kind}", owner.rsplit('.').next().unwrap_or(owner));
        let name = (1..).map(|number| format!("{stem}_{number}")).find(|name| !is_taken(name)).unwrap_or(stem);
        let above = text[self.extent().start..layout::line_start(text, span(self.outer).start)]
            .lines()
            .chain(self.brace_comments())
            .map(|line| format!("{}\n", line.trim()))
            .collect::<String>();
        Ok(Some(Standalone {
            text: above + &layout::block(&format!("resource \"{}\" \"{name}\"", how.into), &lines),
            name,
        }))
    }

    /// The comments that follow the block's two braces.
    fn brace_comments(&self) -> impl Iterator<Item = &str> {
        let (text, range) = (&self.site.file.text, span(self.block));
        [range.start, range.end].into_iter().filter_map(|at| layout::comment(&text[at..layout::line_end(text, at)]))
    }

    fn value<'v>(&self, attribute: &'v Attribute) -> Result<&'v Expression, Refusal> {
        let key = attribute.key.as_str();
        match attribute.value.as_array().filter(|list| list.len() == 1).and_then(|list| list.get(0)) {
            _ if !self.how.one_of_list.iter().any(|name| name == key) => Ok(&attribute.value),
            Some(only) => Ok(only),
            None => Err(Why::Several(key.to_owned()).into()),
        }
    }

    /// `None` before the owner exists.
    pub fn import_id(&self, entry: &Entry, part: &[String]) -> Result<Option<String>, Refusal> {
        let Some(owner_id) = entry.owner_id() else { return Ok(None) };
        let id = self.how.import_id(owner_id, block_name(self.outer), entry.element, part).ok_or(Why::HiddenId)?;
        match self.how.import_at.as_ref().filter(|name| self.site.block.body.has_attribute(name)) {
            Some(name) => Ok(Some(format!("{id}@{}", entry.owner.desired.get(name).text().ok_or(Why::HiddenId)?))),
            None => Ok(Some(id)),
        }
    }
}
