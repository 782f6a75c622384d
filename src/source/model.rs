//! The questions that the rest of the program asks of a configuration.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::eval::{Evaluated, Kind, Node, Supposition};
use super::evaluation::{Consumer, Evaluation};
use super::planned::Planned;
use super::root::Source;
use super::syntax::walk::span;
use super::uses::Uses;
use super::variables;
use super::written::{Written, narrow};
use crate::compare::Edit;
use crate::history::History;
use crate::snapshot::configuration::Place;
use crate::snapshot::{Address, DigestKey, Path, Step, Value};

pub struct Model<'a> {
    pub source: &'a Source,
    state: Mutex<State<'a>>,
}

struct State<'a> {
    evaluation: Evaluation<'a>,
    uses: OnceCell<Uses<'a>>,
}

/// What an edit would do to one thing that takes values.
pub struct Effect {
    pub consumer: Consumer,
    pub before: Value,
    /// `None` if Terraform would reject it.
    pub after: Option<Value>,
    /// Where the edit has a part in a value that is not known.
    pub unknown: Vec<Path>,
}

impl<'a> Model<'a> {
    /// Resources' attributes come from the history's latest plan.
    pub fn new(source: &'a Source, history: Option<&'a History>, key: &DigestKey) -> Self {
        let planned = Arc::new(history.filter(|_| !source.given.is_unplanned).map(Planned::of).unwrap_or_default());
        let inputs = variables::infer(source, &planned, history.map_or("", |history| &history.name), key);
        let evaluation = Evaluation::new(source, planned, Arc::new(inputs), None);
        Self { source, state: Mutex::new(State { evaluation, uses: OnceCell::new() }) }
    }

    fn state(&self) -> MutexGuard<'_, State<'a>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// An instance's arguments and nested blocks.
    pub fn body(&self, address: &Address) -> Option<Evaluated<'a>> {
        self.state().evaluation.body(address)
    }

    /// Also takes `for_each`, which stands for `count` too, `depends_on` and `replace_triggered_by`.
    pub fn argument(&self, address: &Address, name: &str) -> Option<Evaluated<'a>> {
        let evaluation = &self.state().evaluation;
        match name {
            "for_each" => Some(evaluation.repetition(&address.modules[..].into(), address.local())?.0),
            "depends_on" | "replace_triggered_by" => Some(evaluation.meta_argument(address, name)),
            _ => evaluation.body(address)?.member(name),
        }
    }

    pub fn output(&self, modules: &[Step], name: &str) -> Evaluated<'a> {
        self.state().evaluation.output(&modules.into(), name)
    }

    pub fn variable(&self, modules: &[Step], name: &str) -> Evaluated<'a> {
        self.state().evaluation.variable(&modules.into(), name)
    }

    pub fn local(&self, modules: &[Step], name: &str) -> Evaluated<'a> {
        self.state().evaluation.local(&modules.into(), name)
    }

    /// The root module's provider blocks, by names such as `aws` and `aws.alias`.
    pub fn providers(&self) -> Evaluated<'a> {
        self.state().evaluation.providers()
    }

    /// Those that the source alone says exist.
    pub fn instances(&self) -> Vec<Arc<Address>> {
        let all = self.state().evaluation.consumers().into_iter().filter(|(_, exists)| *exists);
        all.filter_map(|(consumer, _)| if let Consumer::Instance(address) = consumer { Some(address) } else { None })
            .collect()
    }

    /// The arguments that are sure to be null, and the dynamic blocks that make none. Without a plan, also all that
    /// may.
    pub fn unset(&self, address: &Address) -> Vec<Path> {
        let is_unset = |value: &Evaluated| {
            let is_none = |value: &Evaluated| {
                value.is_null() || (value.is_block() && value.elements().is_some_and(|all| all.is_empty()))
            };
            let may_be_none = |option: &Evaluated| {
                is_none(option)
                    || (option.is_unknown()
                        && !matches!(
                            option.origin.kind,
                            Kind::Attribute(..) | Kind::Computed(_) | Kind::Encoded(_) | Kind::Impure(..)
                        ))
            };
            match self.source.given.is_unplanned {
                true => (value.is_unknown() && value.is_block()) || value.options().iter().any(may_be_none),
                false => is_none(value) && !value.is_presumed(),
            }
        };
        let (mut found, mut open) = (Vec::new(), Vec::from_iter(self.body(address).map(|body| (Vec::new(), body))));
        while let Some((outer, block)) = open.pop() {
            for (name, value) in
                block.entries().into_iter().flatten().filter_map(|(name, value)| Some((name.text()?, value)))
            {
                let path: Path = [&outer[..], &[name]].concat();
                match value.elements().as_deref() {
                    _ if is_unset(&value) => found.push(path),
                    Some([only]) if value.is_block() => open.push((path, only.clone())),
                    _ => {}
                }
            }
        }
        found
    }

    pub fn written(&self, address: &Address, edit: &Edit) -> Option<Written<'a>> {
        Some(Written::of(self.body(address)?, edit))
    }

    /// Where the offending value is written, and then the argument that it ends up in. For a downloaded module,
    /// which is not the user's to change, the call stands in.
    pub fn places(&self, address: &Address, edit: &Edit) -> Vec<Place> {
        let Some(written) = self.written(address, edit) else { return Vec::new() };
        let mut at_fault = if written.arguments.is_empty() { &written.holders } else { &written.arguments }.clone();
        if edit.of_elements {
            narrow(&mut at_fault, |value| edit.added.iter().any(|element| value.may_be(element)));
            at_fault.truncate(edit.added.len().max(1));
        }
        let mut asked_for: Vec<_> = edit.added.iter().flat_map(|value| written.giving(value)).collect();
        if asked_for.is_empty() && !edit.added.is_empty() && !edit.is_unknown() && !written.arguments.is_empty() {
            asked_for.clone_from(&at_fault);
        }
        let is_own = |node: &&Node| self.source.is_own(&node.file.name);
        let first_written = |value: &Evaluated<'a>| {
            let value = value.iteration().map_or(value, |(_, element)| element);
            value.nodes().filter(is_own).last().filter(|_| !value.is_null()).map(Node::place)
        };
        let own = |node: &Node| if is_own(&node) { Some(node.place()) } else { self.own_call(&node.modules) };
        asked_for
            .iter()
            .filter_map(first_written)
            .chain(at_fault.iter().filter_map(Evaluated::node).filter_map(own))
            .collect()
    }

    /// The innermost of these module calls that is in the user's own source, or else the unit's `terraform` block.
    pub fn own_call(&self, modules: &[Step]) -> Option<Place> {
        let calls = (1..=modules.len()).rev().filter_map(|depth| self.source.call(&modules[..depth]));
        let files = self.source.files.values().filter(|file| file.name.ends_with(".hcl"));
        let of_unit = files.flat_map(|file| file.body.get_blocks("terraform").map(move |block| (&**file, block)));
        let (file, call) = calls.chain(of_unit).find(|(file, _)| self.source.is_own(&file.name))?;
        Some(file.place(span(call).start))
    }

    /// What would change. `around` is the collection that loses or gains an item.
    pub fn effects(&self, supposition: &Supposition, around: Option<&Range<usize>>) -> Vec<Effect> {
        let State { evaluation, uses } = &*self.state();
        let uses = uses.get_or_init(|| Uses::of(evaluation));
        let (planned, inputs) = (evaluation.planned.clone(), evaluation.inputs.clone());
        let supposed = Evaluation::new(self.source, planned, inputs, Some(supposition.clone()));
        let is_direct = !matches!(supposition.change, super::eval::Change::Add(..));
        let direct = uses.of_span(&supposition.path, &supposition.span).into_iter().map(|each| (each, is_direct));
        let beside =
            around.into_iter().flat_map(|span| uses.of_span(&supposition.path, span)).map(|each| (each, false));
        let (mut effects, mut positions) = (Vec::<Effect>::new(), foldhash::HashMap::default());
        for (each, is_direct) in direct.chain(beside) {
            let at = *positions.entry(&each.consumer).or_insert_with(|| {
                let (before, after) = (outcome(evaluation, &each.consumer), outcome(&supposed, &each.consumer));
                let after = after.or(before.is_none().then_some(Value::Null));
                effects.push(Effect {
                    consumer: each.consumer.clone(),
                    before: before.unwrap_or_default(),
                    after,
                    unknown: Vec::new(),
                });
                effects.len() - 1
            });
            effects[at].unknown.extend((is_direct && !each.is_known).then(|| each.path.clone()));
        }
        effects.retain(|effect| effect.after.as_ref() != Some(&effect.before) || !effect.unknown.is_empty());
        effects
    }
}

/// Of a `for_each`, only the keys count. `None` for an error.
fn outcome(evaluation: &Evaluation, consumer: &Consumer) -> Option<Value> {
    fn is_invalid(value: &Evaluated) -> bool {
        value.is_invalid() || value.data.children().any(is_invalid)
    }
    let value = evaluation.taken_by(consumer).filter(|value| !is_invalid(value))?;
    let Consumer::Repetition(modules, block) = consumer else { return Some(value.value()) };
    let keys = evaluation
        .keys(modules, block)
        .map(|keys| keys.iter().map(|key| Value::Text(key.to_string().into())).collect());
    Some(keys.map_or(Value::Unknown, Value::List))
}
