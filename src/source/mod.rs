//! The configuration's source, which holds what a plan does not: locals, function calls, dynamic blocks,
//! `lifecycle` and line numbers.

mod blocks;
mod expressions;
mod files;
mod snippet;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::snapshot::Address;
use crate::snapshot::configuration::{Block, Module};

pub use files::{Outline, SourceFile, outline};

pub struct Source {
    /// The latest plan's configuration, completed from the source.
    pub module: Module,
    pub directory: PathBuf,
    /// By name relative to the directory.
    pub files: BTreeMap<String, SourceFile>,
}

impl Source {
    /// Source that cannot be used costs only what it would have added, and a warning says why.
    pub fn load(directory: &Path, planned: Option<&Module>, warnings: &mut Vec<String>) -> Self {
        let mut loader = files::Loader::new(directory);
        let mut module = loader.root();
        let mut strays = Vec::new();
        if let Some(planned) = planned {
            reconcile(&mut module, planned, "", &mut strays);
        }
        let (files, mut problems) = loader.finish();
        if let (Some(example), true) = (strays.first(), problems.is_empty()) {
            problems.push(format!(
                "{}: is out of step with the latest plan, in {} of its blocks, such as {example}. Those get no \
                 location. Plan again, or check out the commit that was planned",
                directory.display(),
                strays.len()
            ));
        }
        warnings.extend(problems);
        Self { module, directory: directory.to_owned(), files }
    }

    /// The block that declares an instance, if it was found in the source.
    pub fn block(&self, address: &Address) -> Option<&Block> {
        self.module.descend(&address.modules)?.resources.get(address.local()).filter(|block| block.place.is_some())
    }
}

/// Falls back on the plan wherever the source does not match it.
fn reconcile(source: &mut Module, planned: &Module, prefix: &str, strays: &mut Vec<String>) {
    for (address, block) in &planned.resources {
        match source.resources.get_mut(address).filter(|found| matches(found, block)) {
            Some(found) => found.provider.clone_from(&block.provider),
            None => {
                strays.push(format!("{prefix}{address}"));
                source.resources.insert(address.clone(), block.clone());
            }
        }
    }
    for (name, call) in &planned.calls {
        let found = source.calls.entry(name.clone()).or_insert_with(|| crate::snapshot::configuration::Call {
            block: call.block.clone(),
            module: Module::default(),
        });
        reconcile(&mut found.module, &call.module, &format!("{prefix}module.{name}."), strays);
    }
    for (name, expression) in &planned.outputs {
        source.outputs.entry(name.clone()).or_insert_with(|| expression.clone());
    }
    for (name, expression) in &planned.provider_settings {
        source.provider_settings.entry(name.clone()).or_insert_with(|| expression.clone());
    }
}

/// The source has every argument that the plan has, and no function call where the plan has a constant.
fn matches(found: &Block, planned: &Block) -> bool {
    use crate::snapshot::configuration::Form;
    planned.arguments.iter().all(|(name, argument)| {
        found.arguments.get(name).is_some_and(|own| argument.form == Form::Other || own.impure_calls.is_empty())
    })
}
