//! Digests made under different keys cannot be compared. Where the key changes, each secret is taken to be the
//! one that next stands in its place, so that a new key never reads as a new secret.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::snapshot::{Address, Content, Name, Redacted, Rewriter, Snapshot, Value, marker};

pub fn warning(workspace: &str) -> String {
    format!(
        "workspace {workspace}: some runs were recorded under another key. Secrets are taken as unchanged where the \
         key changes, so a secret that changed just then is missed. Give every job the same TFFLAP_KEY"
    )
}

/// `key_ids` has the key of each snapshot. Returns a warning if any is not `current`.
pub fn bridge(workspace: &str, snapshots: &mut [Snapshot], key_ids: &[u32], current: u32) -> Option<String> {
    let newest = *key_ids.last()?;
    if key_ids.iter().any(|key_id| *key_id != newest) {
        let (mut bridge, mut rewriter) = (Bridge::default(), Rewriter::default());
        for (snapshot, key_id) in snapshots.iter_mut().zip(key_ids).rev() {
            if *key_id != newest {
                bridge.carry(snapshot, &mut rewriter);
            }
            bridge.remember(snapshot);
        }
    }
    key_ids.iter().any(|key_id| *key_id != current).then(|| warning(workspace))
}

#[derive(Default)]
struct Bridge {
    /// The desired and the live value that each instance has next.
    objects: HashMap<Arc<Address>, [Value; 2]>,
    variables: HashMap<String, Redacted>,
    secrets: HashMap<Redacted, Arc<Redacted>>,
    /// The digest of the original of each later text that is redacted in part.
    wholes: HashMap<Name, Redacted>,
    taken: HashSet<(u32, u128)>,
    keys: HashMap<Name, Name>,
}

fn objects(snapshot: &Snapshot) -> Vec<(Arc<Address>, [Value; 2])> {
    match &snapshot.content {
        Content::Plan(plan) => {
            let read = plan.prior.iter().map(|each| (each.address.clone(), [each.value.clone(), each.value.clone()]));
            read.filter(|(address, _)| !address.managed)
                .chain(
                    plan.changes.iter().map(|each| (each.address.clone(), [each.after.clone(), each.before.clone()])),
                )
                .collect()
        }
        Content::State(state) => state
            .resources
            .iter()
            .map(|each| (each.address.clone(), [each.value.clone(), each.value.clone()]))
            .collect(),
        Content::Log(_) | Content::Applied => Vec::new(),
    }
}

impl Bridge {
    fn remember(&mut self, snapshot: &Snapshot) {
        self.objects.extend(objects(snapshot));
        if let Content::Plan(plan) = &snapshot.content {
            self.variables.extend(plan.context.variables.clone());
        }
    }

    fn carry(&mut self, snapshot: &mut Snapshot, rewriter: &mut Rewriter) {
        for (address, sides) in objects(snapshot) {
            let later = self.objects.get(&address).cloned().unwrap_or_default();
            sides.iter().zip(&later).for_each(|(old, new)| self.pair(old, new));
        }
        let mut secret = |leaf: &Value| self.renewed(leaf);
        rewriter.rewrite(snapshot, |_, value| value.map_leaves(&mut secret, &|name| self.keys.get(name).cloned()));
        if let Content::Plan(plan) = &mut snapshot.content {
            for (name, redacted) in &mut plan.context.variables {
                *redacted = self.variables.get(name).unwrap_or(redacted).clone();
            }
        }
    }

    fn renewed(&self, leaf: &Value) -> Option<Value> {
        let whole = leaf.redacted()?;
        let Some(text) = leaf.text() else { return self.secrets.get(&whole).cloned().map(Value::Secret) };
        let renewed = marker::replace(text, |part| self.secrets.get(part).map(|new| marker::of(new)))?;
        // The digest of the whole also stands for what is readable, so it carries over only if that is the same.
        let whole = self.wholes.get(&*renewed).unwrap_or(&whole);
        Some(Value::Text(
            if marker::lone(text).is_some() { renewed } else { marker::with_whole(&renewed, whole) }.into(),
        ))
    }

    fn pair_secrets(&mut self, old: Redacted, new: Redacted) {
        // Two secrets that differed must go on differing.
        if old.key_id != new.key_id && !self.secrets.contains_key(&old) && self.taken.insert((old.key_id, new.exact)) {
            self.secrets.insert(old, Arc::new(new));
        }
    }

    fn pair(&mut self, old: &Value, new: &Value) {
        match (old, new) {
            (Value::Secret(old), Value::Secret(_) | Value::Text(_)) => {
                new.redacted().into_iter().for_each(|new| self.pair_secrets(Redacted::clone(old), new));
            }
            (Value::Text(old), Value::Text(new)) => {
                self.wholes.extend(marker::whole(new).map(|whole| (marker::body(new).into(), whole)));
                marker::parts(old).zip(marker::parts(new)).for_each(|((_, old), (_, new))| self.pair_secrets(old, new));
            }
            (Value::List(old), Value::List(new)) => {
                old.iter().zip(new.iter()).for_each(|(old, new)| self.pair(old, new))
            }
            (Value::Map(entries), Value::Map(others)) => {
                // Redacted keys sort first, so they are paired by position.
                for (at, (name, value)) in entries.iter().enumerate() {
                    let twin = others
                        .get(at)
                        .map(|(other, _)| other)
                        .filter(|other| [name, other].iter().all(|key| key.starts_with(Value::REDACTED_KEY)));
                    let name = twin
                        .map_or(name, |twin| &*self.keys.entry(name.clone()).or_insert_with(|| twin.clone()))
                        .clone();
                    self.pair(value, new.get(&name));
                }
            }
            _ => {}
        }
    }
}
