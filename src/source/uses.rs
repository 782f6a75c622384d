//! Tells whether anything else uses a literal that a value was followed to.

use std::rc::Rc;

use hcl_edit::Span;

use super::flow::Node;
use super::{Source, SourceFile};
use crate::snapshot::Step;

/// One reference on the way to a value. A node lists them from the argument on.
#[derive(Clone)]
pub struct Hop<'a> {
    pub file: &'a SourceFile,
    pub at: usize,
    pub modules: Rc<[Step]>,
    /// Such as `local`, `users` and `email`. An index is an empty name.
    pub names: Vec<&'a str>,
    /// How many names after the first say what is referred to. The rest select from it.
    pub used: usize,
    /// The value is also its instance's key.
    pub is_key: bool,
}

impl Hop<'_> {
    pub fn reference(&self) -> String {
        self.names.iter().take(self.used + 1).copied().collect::<Vec<_>>().join(".")
    }
}

impl PartialEq for Hop<'_> {
    fn eq(&self, other: &Self) -> bool {
        (&self.file.name, self.at) == (&other.file.name, other.at)
    }
}

impl Source {
    /// The reference through which something else may get the value too.
    pub fn other_use(&self, origin: &Node) -> Option<String> {
        if let Some(hop) = origin.hops().iter().find(|hop| hop.is_key) {
            return Some(format!("{}, as an instance's key,", hop.reference()));
        }
        let is_only = |hop: &&Hop| match hop.names[0] {
            "local" | "var" | "module" => {
                // A variable's own block names it in its validation.
                let blocks =
                    self.files_of(&hop.modules).flat_map(|file| file.body.blocks().map(move |block| (file, block)));
                let texts = blocks
                    .filter(|(_, block)| !block.has_ident("variable"))
                    .filter_map(|(file, block)| file.text.get(block.span()?));
                texts.map(|text| mentions(text, &hop.reference()).count()).sum::<usize>() == 1
            }
            _ if hop.used == 0 => false,
            _ => {
                let block = hop.file.body.blocks().filter_map(Span::span).find(|span| span.contains(&hop.at));
                block.is_some_and(|span| mentions(&hop.file.text[span], &hop.reference()).count() == 1)
            }
        };
        // Many may read a table of settings, and yet only one this field of it.
        let is_selected_once = |name: &&str| {
            let spellings = [format!(".{name}"), format!("\"{name}\"]"), format!(", \"{name}\"")];
            let texts = self.files.values().map(|file| &file.text);
            texts.flat_map(|text| spellings.iter().map(|spelling| mentions(text, spelling).count())).sum::<usize>() == 1
        };
        let is_field_apart =
            |hop: &Hop| hop.names.iter().skip(hop.used + 1).filter(|name| !name.is_empty()).any(is_selected_once);
        // A field that is read once shields the table that it is taken from, and not the way on from there.
        let shielded = origin.hops().iter().position(is_field_apart).unwrap_or(origin.hops().len());
        origin.hops()[..shielded].iter().find(|hop| !is_only(hop)).map(Hop::reference)
    }
}

/// Where a text has this reference, other than as a part of a longer name.
pub fn mentions<'a>(text: &'a str, reference: &'a str) -> impl Iterator<Item = usize> + 'a {
    let in_name = |letter: char| letter.is_alphanumeric() || letter == '_' || letter == '-';
    let is_whole = move |at: &usize| {
        let goes_on = reference.ends_with(in_name) && text[at + reference.len()..].starts_with(in_name);
        let began_before =
            reference.starts_with(in_name) && text[..*at].ends_with(|letter| in_name(letter) || letter == '.');
        !goes_on && !began_before
    };
    text.match_indices(reference).map(|(at, _)| at).filter(is_whole)
}
