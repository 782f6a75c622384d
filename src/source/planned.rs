//! What the latest plan says, as the model asks for it.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use crate::history::History;
use crate::snapshot::{Address, Key, Redacted, Step, Value};

#[derive(Default)]
pub struct Planned<'a> {
    /// What each instance is to be, by its address.
    pub values: BTreeMap<&'a str, (&'a Address, &'a Value)>,
    /// By the module instance, and then the name of a resource or call in it.
    keys: HashMap<&'a [Step], HashMap<String, BTreeSet<&'a Key>>>,
    pub variables: Option<&'a BTreeMap<String, Redacted>>,
    /// It lists every instance.
    pub is_whole: bool,
}

impl<'a> Planned<'a> {
    pub fn of(history: &'a History) -> Self {
        let Some((run, plan)) =
            history.plans().next_back().and_then(|run| Some((run, history.runs[run].plan.as_ref()?)))
        else {
            return Self::default();
        };
        let mut planned =
            Self { variables: Some(&plan.variables), is_whole: !plan.partial && !plan.printed, ..Self::default() };
        for instance in &history.instances {
            let (address, desired) = (&*instance.address, instance.at(run).desired());
            if desired.is_null() || address.is_output() {
                continue;
            }
            planned.values.insert(address.as_str(), (address, desired));
            let calls = address
                .modules
                .iter()
                .enumerate()
                .map(|(depth, step)| (depth, format!("module.{}", step.name), &step.key));
            for (depth, name, key) in calls.chain([(address.modules.len(), address.local().to_owned(), &address.key)]) {
                planned.keys.entry(&address.modules[..depth]).or_default().entry(name).or_default().extend(key);
            }
        }
        planned
    }

    pub fn keys(&self, modules: &[Step], name: &str) -> Option<Vec<Key>> {
        let keys = self.keys.get(modules)?.get(name).filter(|keys| !keys.is_empty())?;
        Some(keys.iter().copied().cloned().collect())
    }
}
