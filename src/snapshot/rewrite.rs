//! Changes values in place while keeping shared what was shared. Each function gives `None` for "as it is".

use std::sync::Arc;

use foldhash::HashMap;

use super::{Change, Content, Name, Resource, Snapshot, Value};

impl Value {
    pub fn map_elements(&self, mut change: impl FnMut(&Value) -> Option<Value>) -> Option<Value> {
        let mut changed: Option<Vec<Value>> = None;
        for (at, element) in self.elements().iter().enumerate() {
            if let Some(new) = change(element) {
                changed.get_or_insert_with(|| self.elements().to_vec())[at] = new;
            }
        }
        changed.map(|elements| Value::List(elements.into()))
    }

    pub fn map_entries(&self, mut change: impl FnMut(&Name, &Value) -> (Option<Name>, Option<Value>)) -> Option<Value> {
        let mut changed: Option<Vec<(Name, Value)>> = None;
        for (at, (name, value)) in self.entries().iter().enumerate() {
            let (new_name, new_value) = change(name, value);
            if new_name.is_some() || new_value.is_some() {
                changed.get_or_insert_with(|| self.entries().to_vec())[at] =
                    (new_name.unwrap_or_else(|| name.clone()), new_value.unwrap_or_else(|| value.clone()));
            }
        }
        changed.map(Value::map)
    }

    pub fn map_leaves(
        &self,
        leaf: &mut impl FnMut(&Value) -> Option<Value>,
        key: &impl Fn(&Name) -> Option<Name>,
    ) -> Option<Value> {
        match self {
            Value::List(_) => self.map_elements(|element| element.map_leaves(leaf, key)),
            Value::Map(_) => self.map_entries(|name, value| (key(name), value.map_leaves(leaf, key))),
            _ => leaf(self),
        }
    }
}

/// Visits each distinct entry once, however many snapshots hold it.
#[derive(Default)]
pub struct Rewriter {
    changes: Memo<Change>,
    resources: Memo<Resource>,
}

/// The original is kept so that its place in memory, which is the key, is not reused.
type Memo<T> = HashMap<usize, (Arc<T>, Option<Arc<T>>)>;

impl Rewriter {
    /// `change` gets each object's value with the address of its block.
    pub fn rewrite(&mut self, snapshot: &mut Snapshot, mut change: impl FnMut(&str, &Value) -> Option<Value>) {
        let (changes, resources) = match &mut snapshot.content {
            Content::Plan(plan) => (vec![&mut plan.changes, &mut plan.drift, &mut plan.outputs], &mut plan.prior),
            Content::State(state) => (Vec::new(), &mut state.resources),
            Content::Log(_) | Content::Applied => return,
        };
        for entry in changes.into_iter().flatten() {
            renew(&mut self.changes, entry, |old| {
                match [&old.before, &old.after].map(|side| change(old.address.block(), side)) {
                    [None, None] => None,
                    [before, after] => Some(Change {
                        before: before.unwrap_or(old.before.clone()),
                        after: after.unwrap_or(old.after.clone()),
                        ..old.clone()
                    }),
                }
            });
        }
        for entry in resources {
            renew(&mut self.resources, entry, |old| {
                Some(Resource { value: change(old.address.block(), &old.value)?, ..old.clone() })
            });
        }
    }
}

fn renew<T>(memo: &mut Memo<T>, entry: &mut Arc<T>, make: impl FnOnce(&T) -> Option<T>) {
    let (_, new) =
        memo.entry(Arc::as_ptr(entry) as usize).or_insert_with(|| (entry.clone(), make(entry).map(Arc::new)));
    if let Some(new) = new {
        *entry = new.clone();
    }
}
