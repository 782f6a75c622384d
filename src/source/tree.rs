//! The root module and the modules that it calls, each with an index of what it declares.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use hcl_edit::expr::Expression;
use hcl_edit::structure::Block;
use serde::Deserialize;

use super::library::{Library, tidy};
use super::syntax::SourceFile;
use super::syntax::walk::text_of;
use crate::snapshot::Step;

/// The `TF_DATA_DIR` that `tfflap init` gives to a workspace with a backend file.
pub const OWN_DATA_DIR: &str = ".terraform/tfflap";
const DEEPEST_CALL: usize = 32;
/// A few modules that each call the next twice make more calls than could ever be followed.
const MOST_CALLS: usize = 20_000;

/// One directory's files.
#[derive(Default)]
pub struct Declarations {
    pub folder: PathBuf,
    /// Override files come last.
    pub files: Vec<Arc<SourceFile>>,
    /// A file could not be read.
    pub has_gaps: bool,
    /// By the name that refers to it, such as `var.x` or `data.type.name`. An override follows what it overrides.
    index: BTreeMap<String, Vec<Position>>,
}

#[derive(Clone, Copy)]
struct Position {
    file: usize,
    block: usize,
    /// Of a local, or of a data source in a `check` block.
    inner: Option<usize>,
}

/// One call of a module, whatever its instances.
#[derive(Default)]
pub struct Tree {
    pub declarations: Arc<Declarations>,
    /// It comes from a registry or repository.
    pub is_downloaded: bool,
    /// Those whose source was found.
    pub calls: BTreeMap<String, Tree>,
}

fn name_of(block: &Block) -> Option<String> {
    let labels: Vec<&str> = block.labels.iter().map(|label| label.as_str()).collect();
    Some(match (block.ident.as_str(), &labels[..]) {
        ("resource", [kind, name]) => format!("{kind}.{name}"),
        (mode @ ("data" | "ephemeral"), [kind, name]) => format!("{mode}.{kind}.{name}"),
        ("variable", [name]) => format!("var.{name}"),
        (word @ ("module" | "output"), [name]) => format!("{word}.{name}"),
        ("provider", [name]) => match text_of(&block.body, "alias") {
            Some(alias) => format!("provider.{name}.{alias}"),
            None => format!("provider.{name}"),
        },
        ("terraform", []) => "terraform.".to_owned(),
        _ => return None,
    })
}

impl Declarations {
    /// `problems` gets those of the files that cannot be read.
    pub fn read(library: &Library, folder: &Path, names: Vec<PathBuf>, problems: &mut Vec<String>) -> Self {
        let mut all = Self { folder: folder.to_owned(), ..Self::default() };
        for name in names {
            match library.file(&name) {
                Ok(file) => all.add(file.clone()),
                Err(problem) => {
                    let shown = library.directory.join(&name);
                    problems.push(format!("{}: {problem}. What it declares gets no location", shown.display()));
                    all.has_gaps = true;
                }
            }
        }
        all
    }

    fn add(&mut self, source: Arc<SourceFile>) {
        let file = self.files.len();
        for (at, block) in source.body.iter().enumerate().filter_map(|(at, each)| Some((at, each.as_block()?))) {
            let mut note = |name, inner| self.index.entry(name).or_default().push(Position { file, block: at, inner });
            name_of(block).into_iter().for_each(|name| note(name, None));
            for (inner, structure) in block.body.iter().enumerate() {
                let local = structure.as_attribute().filter(|_| block.has_ident("locals"));
                let data = structure.as_block().filter(|_| block.has_ident("check")).and_then(name_of);
                local
                    .map(|local| format!("local.{}", local.key.as_str()))
                    .or(data)
                    .into_iter()
                    .for_each(|name| note(name, Some(inner)));
            }
        }
        self.files.push(source);
    }

    fn block_at(&self, position: &Position) -> Option<(&SourceFile, &Block)> {
        let file = &*self.files[position.file];
        let block = file.body.get(position.block)?.as_block()?;
        Some((file, position.inner.map_or(Some(block), |inner| block.body.get(inner)?.as_block())?))
    }

    /// The block that declares a name, and then those that override it.
    pub fn blocks(&self, name: &str) -> Vec<(&SourceFile, &Block)> {
        self.index.get(name).into_iter().flatten().filter_map(|position| self.block_at(position)).collect()
    }

    pub fn argument(&self, block: &str, name: &str) -> Option<(&SourceFile, &Expression)> {
        self.blocks(block)
            .into_iter()
            .rev()
            .find_map(|(file, block)| Some((file, &block.body.get_attribute(name)?.value)))
    }

    pub fn local(&self, name: &str) -> Option<(&SourceFile, &Expression)> {
        let position = self.index.get(&format!("local.{name}"))?.last()?;
        let file = &*self.files[position.file];
        Some((file, &file.body.get(position.block)?.as_block()?.body.get(position.inner?)?.as_attribute()?.value))
    }

    /// The rest of each name that starts so.
    pub fn named<'s>(&'s self, start: &'s str) -> impl Iterator<Item = &'s str> {
        self.index.range(start.to_owned()..).map_while(move |(name, _)| name.strip_prefix(start))
    }

    /// Resources and data sources, by their addresses within the module.
    pub fn resources(&self) -> impl Iterator<Item = &str> {
        let is_one = |name: &&str| {
            !matches!(name.split('.').next(), Some("var" | "local" | "module" | "output" | "provider" | "terraform"))
        };
        self.index.keys().map(String::as_str).filter(is_one)
    }

    /// Whether a variable's block sets this flag.
    pub fn is_marked(&self, variable: &str, flag: &str) -> bool {
        self.argument(&format!("var.{variable}"), flag).is_some_and(|(_, mark)| mark.as_bool() != Some(false))
    }
}

impl Tree {
    pub fn descend(&self, modules: &[Step]) -> Option<&Self> {
        modules.iter().try_fold(self, |tree, step| tree.calls.get(&step.name))
    }

    /// Itself and all below it.
    pub fn all(&self) -> Vec<&Self> {
        std::iter::once(self).chain(self.calls.values().flat_map(Self::all)).collect()
    }
}

/// What `terraform init` writes of the modules that it installs.
#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Manifest {
    modules: Vec<Installed>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Installed {
    key: String,
    dir: PathBuf,
}

pub struct Builder<'a> {
    library: &'a Library,
    /// By the names of the calls that lead to each, joined by dots.
    installed: HashMap<String, PathBuf>,
    read: HashMap<PathBuf, Arc<Declarations>>,
    calls: usize,
    pub problems: Vec<String>,
    /// A warning for each module that is not downloaded.
    pub missing: Vec<String>,
}

impl<'a> Builder<'a> {
    /// `working` is where Terraform runs.
    pub fn new(library: &'a Library, working: &Path) -> Self {
        let manifests = [".terraform", OWN_DATA_DIR]
            .map(|data| library.directory.join(working).join(data).join("modules/modules.json"));
        let newest = manifests.iter().max_by_key(|path| path.metadata().and_then(|file| file.modified()).ok());
        let manifest = newest.and_then(|path| std::fs::read(path).ok());
        let manifest: Manifest = manifest.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
        let installed = manifest.modules.into_iter().map(|module| (module.key, working.join(module.dir))).collect();
        Self { library, installed, read: HashMap::default(), calls: 0, problems: Vec::new(), missing: Vec::new() }
    }

    /// `beside` are further files of the root module, as a Terragrunt unit may have.
    pub fn root(&mut self, folder: &Path, beside: Vec<PathBuf>, is_downloaded: bool) -> Tree {
        let declarations = self.declarations(folder, beside);
        self.tree("", declarations, &mut vec![folder.to_owned()], is_downloaded)
    }

    fn declarations(&mut self, folder: &Path, beside: Vec<PathBuf>) -> Arc<Declarations> {
        if let Some(known) = self.read.get(folder) {
            return known.clone();
        }
        let names = [self.library.names_in(folder), beside].concat();
        if names.is_empty() {
            self.problems.push(format!(
                "{}: holds no .tf or .tofu file, so findings get no location there. Pass the root module's directory \
                 to --config",
                self.library.directory.join(folder).display()
            ));
        }
        let declarations = Arc::new(Declarations::read(self.library, folder, names, &mut self.problems));
        self.read.entry(folder.to_owned()).or_insert(declarations).clone()
    }

    /// `folders` leads from the root module to this one, whose key in the manifest is `key`.
    fn tree(
        &mut self,
        key: &str,
        declarations: Arc<Declarations>,
        folders: &mut Vec<PathBuf>,
        is_downloaded: bool,
    ) -> Tree {
        let (mut calls, shown) = (BTreeMap::new(), self.library.directory.display());
        for name in declarations.named("module.") {
            let key = if key.is_empty() { name.to_owned() } else { format!("{key}.{name}") };
            let source =
                declarations.argument(&format!("module.{name}"), "source").and_then(|(_, source)| source.as_str());
            let local = source.filter(|source| source.starts_with("./") || source.starts_with("../"));
            let child =
                local.map(|source| declarations.folder.join(source)).or_else(|| self.installed.get(&key).cloned());
            match child.map(|child| tidy(&child)) {
                Some(child) if folders.contains(&child) || folders.len() > DEEPEST_CALL => {
                    self.problems.push(format!("module {key} calls itself, or nests more than {DEEPEST_CALL} deep"))
                }
                Some(_) if self.calls >= MOST_CALLS => self.problems.push(format!(
                    "{shown}: makes more than {MOST_CALLS} module calls, which is past the limit. The rest get no \
                     location"
                )),
                Some(child) => {
                    self.calls += 1;
                    let inner = self.declarations(&child, Vec::new());
                    folders.push(child);
                    calls.insert(name.to_owned(), self.tree(&key, inner, folders, is_downloaded || local.is_none()));
                    folders.pop();
                }
                None => self.missing.push(format!(
                    "{shown}: module {key} is not installed, so its resources get no location. Run `terraform get` \
                     there"
                )),
            }
        }
        Tree { declarations, is_downloaded, calls }
    }
}
