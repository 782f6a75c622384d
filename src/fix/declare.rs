//! Makes an instance's own block declare more, or less.

use super::layout;
use super::site::Site;
use super::syntax::{self, Splice};
use crate::compare::Edit;
use crate::snapshot::{Value, path_text};
use crate::source::{Node, Written};

/// What is to be declared, as HCL.
pub enum New {
    Value(String),
    Elements(Vec<String>),
    /// The lines of nested blocks, one after the other.
    Blocks(Vec<String>),
}

impl New {
    /// From what is live. Objects become blocks, unless the source gives those beside them as a list.
    pub fn literal(edit: &Edit, written: &Written) -> Option<Self> {
        let (name, values) = (edit.path.last()?, &edit.removed);
        let is_in_a_block = written.holders.iter().all(|holder| holder.block().is_some());
        let are_blocks = is_in_a_block
            && written.arguments.iter().all(|argument| argument.block().is_some())
            && values.iter().all(|value| matches!(value, Value::Map(_)));
        Some(match &values[..] {
            _ if edit.of_elements && are_blocks => New::Blocks(
                values.iter().map(|value| layout::nested_block(name, value)).collect::<Option<Vec<_>>>()?.concat(),
            ),
            _ if edit.of_elements => New::Elements(values.iter().map(layout::literal).collect::<Option<_>>()?),
            [first, rest @ ..] if rest.iter().all(|other| other == first) => New::Value(layout::literal(first)?),
            _ => return None,
        })
    }

    fn expression(&self) -> Option<String> {
        match self {
            New::Value(text) => Some(text.clone()),
            New::Elements(texts) => Some(format!("[{}]", texts.join(", "))),
            New::Blocks(_) => None,
        }
    }
}

/// The one list or object that a node stands for, if that is written in the instance's own block.
pub fn written_out<'a>(site: &Site, node: &Node<'a>) -> Option<Node<'a>> {
    let is_collection = |node: &Node| node.expression().is_some_and(|each| each.is_array() || each.is_object());
    let mut own = node.origins().into_iter().filter(|origin| site.holds(origin) && is_collection(origin));
    // Each branch of a conditional would need it, while of a merge any part will do.
    own.rfind(|origin| !node.file.text[node.span().start.min(origin.span().start)..origin.span().start].contains('?'))
}

pub fn add(site: &Site, edit: &Edit, written: &Written, new: &New) -> Result<Vec<Splice>, String> {
    let unfit = || format!("there is no place in its block where {} can be added to", path_text(&edit.path));
    let rest = &edit.path[written.depth..];
    let at_argument = |argument: &Node| match (new, written_out(site, argument)) {
        (New::Value(text), _) => Some(vec![(argument.span(), text.clone())]),
        (New::Elements(texts), Some(list)) => syntax::add_items(&list, texts),
        // Unlike `concat`, it takes a set too.
        (New::Elements(texts), None) => Some(syntax::wrap(argument, "flatten([", &format!(", {}])", texts.join(", ")))),
        (New::Blocks(_), _) => None,
    };
    let at_holder = |holder: &Node| {
        let Some(block) = holder.block() else {
            let entry = syntax::entry(rest.first().filter(|_| rest.len() == 1)?, &new.expression()?);
            let is_a_map = matches!(site.seen.live().at(&edit.path[..written.depth]), Value::Map(_) | Value::Null);
            return match written_out(site, holder) {
                Some(object) => syntax::add_items(&object, &[entry]),
                None => is_a_map.then(|| syntax::wrap(holder, "merge(", &format!(", {{ {entry} }})"))),
            };
        };
        let lines = match (rest, new) {
            ([_], New::Blocks(lines)) => lines.clone(),
            ([name], _) => vec![syntax::entry(name, &new.expression()?)],
            ([outer, name], _) => {
                let entry = syntax::entry(name, &new.expression()?);
                match site.seen.live().at(&edit.path[..written.depth]).elements().first()?.get(outer) {
                    Value::List(_) => vec![format!("{outer} {{"), format!("  {entry}"), "}".to_owned()],
                    _ => vec![format!("{outer} = {{ {entry} }}")],
                }
            }
            _ => return None,
        };
        layout::append(&holder.file.text, block, &lines).ok().map(|splice| vec![splice])
    };
    let has_expression = written.arguments.iter().any(|argument| argument.expression().is_some());
    let nodes = if has_expression { &written.arguments } else { &written.holders };
    // A dynamic block's content stands for all that it makes.
    let is_apart = |node: &Node| site.holds(node) && node.block().is_none_or(|block| !block.has_ident("content"));
    let each = nodes.iter().map(|node| {
        Some(node).filter(|node| is_apart(node)).and_then(if has_expression {
            &at_argument as &dyn Fn(&Node) -> _
        } else {
            &at_holder
        })
    });
    each.collect::<Option<Vec<_>>>().map(|all| all.concat()).ok_or_else(unfit)
}

/// Takes the argument or key at the edit's path out of the block.
pub fn remove(site: &Site, edit: &Edit, written: &Written) -> Result<Vec<Splice>, String> {
    let elsewhere = || format!("{} is not written out in its own block", path_text(&edit.path));
    let name = edit.path.last().filter(|_| !written.arguments.is_empty()).ok_or_else(elsewhere)?;
    let mut splices = Vec::new();
    for holder in written.holders.iter().filter(|holder| !holder.member(name).is_empty()) {
        match holder.block().filter(|block| site.holds(holder) && !block.has_ident("content")) {
            Some(block) => {
                let ranges = syntax::ranges_named(block, name).into_iter();
                splices.extend(
                    ranges.map(|range| syntax::remove(&holder.file.text, range)).collect::<Result<Vec<_>, _>>()?,
                );
            }
            None => {
                let mut objects = holder.origins().into_iter().filter(|origin| site.holds(origin));
                let found = objects.find_map(|object| syntax::remove_item(&object, |key, _| key == Some(name)));
                splices.push(found.ok_or_else(elsewhere)?);
            }
        }
    }
    Ok(splices)
}
