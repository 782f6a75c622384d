//! Follows a value of one instance to where it is written: through nested and dynamic blocks, locals, module
//! inputs and outputs, `for_each` maps and variables files. It evaluates only what it needs to find its way.

use std::rc::Rc;

use hcl_edit::Span;
use hcl_edit::expr::{Expression, ForExpr, FuncCall, ObjectKey, TraversalOperator};
use hcl_edit::structure::Block;

use super::expressions::{block_name, key_name};
use super::uses::Hop;
use super::{Source, SourceFile};
use crate::snapshot::configuration::Place;
use crate::snapshot::{Address, Key, Name, Step, Value};

/// Locals can refer to each other in a circle, or double the work at each step.
const MOST_STEPS: usize = 20_000;
const DEEPEST: usize = 48;

/// Functions whose result is made of their arguments' members or elements, as they are.
const UNITING: [&str; 6] = ["merge", "concat", "setunion", "try", "coalesce", "coalescelist"];
const CONVERTING: [&str; 12] = [
    "tomap",
    "tolist",
    "toset",
    "tostring",
    "flatten",
    "distinct",
    "compact",
    "sort",
    "sensitive",
    "nonsensitive",
    "jsonencode",
    "yamlencode",
];

/// An expression or block, with what its names mean.
#[derive(Clone)]
pub struct Node<'a> {
    pub file: &'a SourceFile,
    pub syntax: Syntax<'a>,
    scope: Scope<'a>,
}

#[derive(Clone, Copy)]
pub enum Syntax<'a> {
    Expression(&'a Expression),
    Block(&'a Block),
}

#[derive(Clone)]
struct Scope<'a> {
    source: &'a Source,
    modules: Rc<[Step]>,
    /// Otherwise a way that leads into JSON ends there, so that every node can be edited.
    enters_json: bool,
    /// Loop variables, `each` and `count`, innermost last.
    bound: Vec<(&'a str, Binding<'a>)>,
    /// The references that were followed to get here.
    hops: Vec<Hop<'a>>,
    depth: usize,
    steps: Rc<std::cell::Cell<usize>>,
}

#[derive(Clone)]
enum Binding<'a> {
    Value(Rc<Node<'a>>),
    Key(Option<Value>),
    /// `each`, `count` or a dynamic block's iterator.
    Pair(Option<Value>, Rc<[Node<'a>]>),
}

/// One element of a collection, with its key or position where that is known.
type Element<'a> = (Option<Value>, Node<'a>);

impl Source {
    /// The block that declares an instance. Neither it nor anything that it leads to is in JSON.
    pub fn declaration(&self, address: &Address) -> Option<Node<'_>> {
        self.find_declaration(address, false)
    }

    pub(super) fn find_declaration(&self, address: &Address, enters_json: bool) -> Option<Node<'_>> {
        let scope = Scope { enters_json, ..Scope::of(self, &address.modules) };
        let (kind, name) = (&*address.kind, address.name());
        let word = if address.managed { "resource" } else { "data" };
        let block = scope.blocks(word).find(|(_, block)| block.has_exact_labels(&[kind, name]))?;
        Some(scope.instance(block, address.key.as_ref()))
    }

    /// The root module's block for a provider.
    pub fn provider(&self, name: &str, alias: Option<&str>) -> Option<Node<'_>> {
        let scope = Scope::of(self, &[]);
        let has_alias =
            |block: &Block| block.body.get_attribute("alias").and_then(|given| given.value.as_str()) == alias;
        let (file, block) =
            scope.blocks("provider").find(|(_, block)| block.has_exact_labels(&[name]) && has_alias(block))?;
        Some(scope.node(file, Syntax::Block(block)))
    }

    /// The `module` block of the last of these steps.
    pub fn call(&self, modules: &[Step]) -> Option<Node<'_>> {
        Scope::of(self, modules).call()
    }

    pub(super) fn call_in_any_syntax(&self, modules: &[Step]) -> Option<Node<'_>> {
        Scope { enters_json: true, ..Scope::of(self, modules) }.call()
    }
}

impl<'a> Scope<'a> {
    fn of(source: &'a Source, modules: &[Step]) -> Self {
        Self {
            source,
            modules: modules.into(),
            enters_json: false,
            bound: Vec::new(),
            hops: Vec::new(),
            depth: 0,
            steps: Rc::default(),
        }
    }

    fn moved_to(&self, modules: &[Step]) -> Self {
        Self { modules: modules.into(), bound: Vec::new(), ..self.clone() }
    }

    fn blocks(&self, word: &'a str) -> impl Iterator<Item = (&'a SourceFile, &'a Block)> + use<'a> {
        let enters_json = self.enters_json;
        let files = self.source.all_files_of(&self.modules).filter(move |file| enters_json || !file.is_json());
        files.flat_map(move |file| file.body.get_blocks(word).map(move |block| (file, block)))
    }

    /// The block of the last override file that replaces this argument, or these nested blocks, of a top-level block.
    fn overriding(&self, file: &SourceFile, block: &Block, name: &str) -> Option<(&'a SourceFile, &'a Block)> {
        fn identity(block: &Block) -> (&str, Vec<&str>, Option<&str>) {
            let alias = block.body.get_attribute("alias").filter(|_| block.has_ident("provider"));
            let labels = block.labels.iter().map(|label| label.as_str()).collect();
            (block.ident.as_str(), labels, alias.and_then(|alias| alias.value.as_str()))
        }
        let replaces = |other: &Block| {
            identity(other) == identity(block)
                && (other.body.has_attribute(name) || other.body.blocks().any(|inner| block_name(inner) == name))
        };
        let files = self.source.all_files_of(&self.modules).filter(|file| file.is_override());
        let blocks = files.flat_map(|file| file.body.blocks().map(move |other| (file, other)));
        let last = blocks.filter(|(_, other)| replaces(other)).last()?;
        file.body.blocks().any(|top| std::ptr::eq(top, block)).then_some(last)
    }

    fn node(&self, file: &'a SourceFile, syntax: Syntax<'a>) -> Node<'a> {
        Node { file, syntax, scope: Self { depth: self.depth + 1, ..self.clone() } }
    }

    fn instance(&self, (file, block): (&'a SourceFile, &'a Block), key: Option<&Key>) -> Node<'a> {
        let mut node = self.node(file, Syntax::Block(block));
        let binding = match key {
            Some(Key::Name(name)) => {
                let key = Some(Value::Text(name.as_str().into()));
                let entries = node.member("for_each").into_iter().flat_map(|each| each.entries(true));
                let own = entries.filter(|(other, _)| other.is_none() || *other == key).map(|(_, value)| value);
                let own = own.collect();
                ("each", Binding::Pair(key, own))
            }
            Some(Key::Index(at)) => ("count", Binding::Pair(Some(Value::Number(at.to_string().into())), [].into())),
            None => return node,
        };
        node.scope.bound.push(binding);
        node
    }

    fn call(&self) -> Option<Node<'a>> {
        let (step, outer) = self.modules.split_last()?;
        let parent = self.moved_to(outer);
        let block = parent.blocks("module").find(|(_, block)| block.has_exact_labels(&[step.name.as_str()]))?;
        Some(parent.instance(block, step.key.as_ref()))
    }

    /// Of a root variable, every file that gives it a value: the plan does not say which were used.
    fn variable(&self, name: &str) -> Vec<Node<'a>> {
        let in_file = |file: &'a SourceFile| {
            Some(self.moved_to(&[]).node(file, Syntax::Expression(&file.body.get_attribute(name)?.value)))
        };
        let mut given: Vec<_> = match self.call() {
            Some(call) => call.member(name),
            None => self.source.variable_files().filter_map(in_file).collect(),
        };
        let is_certain = |node: &Node| !self.modules.is_empty() || node.file.is_loaded_by_default();
        if !given.iter().any(is_certain) {
            given.extend(self.named("variable", name, "default"));
        }
        given.retain(|node| self.enters_json || !node.file.is_json());
        given
    }

    fn named(&self, word: &'a str, name: &str, argument: &str) -> Vec<Node<'a>> {
        let scope = self.moved_to(&self.modules);
        let blocks = self.blocks(word).filter(|(_, block)| block.labels.is_empty() || block.has_labels(&[name]));
        let mut found: Vec<_> =
            blocks.flat_map(|(file, block)| scope.node(file, Syntax::Block(block)).member(argument)).collect();
        // An overridden block and its override both lead to the same place.
        found.dedup_by_key(|node| (std::ptr::from_ref(node.file), node.span()));
        found
    }

    fn binding(&self, name: &str) -> Option<&Binding<'a>> {
        self.bound.iter().rev().find(|(bound, _)| *bound == name).map(|(_, binding)| binding)
    }
}

impl<'a> Node<'a> {
    pub fn expression(&self) -> Option<&'a Expression> {
        if let Syntax::Expression(expression) = self.syntax { Some(expression) } else { None }
    }

    pub fn block(&self) -> Option<&'a Block> {
        if let Syntax::Block(block) = self.syntax { Some(block) } else { None }
    }

    /// The module instance in which it is written.
    pub fn modules(&self) -> &[Step] {
        &self.scope.modules
    }

    pub fn span(&self) -> std::ops::Range<usize> {
        self.expression().map_or_else(|| self.block()?.span(), Span::span).unwrap_or_default()
    }

    pub fn place(&self) -> Place {
        self.file.place(Some(self.span()))
    }

    pub fn is_downloaded(&self) -> bool {
        self.scope.source.is_downloaded(self.modules())
    }

    pub fn hops(&self) -> &[Hop<'a>] {
        &self.scope.hops
    }

    /// In a dynamic block's content, the key and the value that it is made for.
    pub fn iteration(&self) -> Option<(Option<&Value>, &Self)> {
        match &self.scope.bound.last()?.1 {
            Binding::Pair(key, values) => Some((key.as_ref(), values.first()?)),
            _ => None,
        }
    }

    pub fn child(&self, expression: &'a Expression) -> Self {
        self.scope.node(self.file, Syntax::Expression(expression))
    }

    /// What stands under a name in a block or object, or in each element of a list of them.
    pub fn member(&self, name: &str) -> Vec<Self> {
        let named = |node: Self| match node.syntax {
            Syntax::Block(block) => {
                let (file, block) = node.scope.overriding(node.file, block, name).unwrap_or((node.file, block));
                if file.is_json() && !node.scope.enters_json {
                    return Vec::new();
                }
                let node = Self { file, syntax: Syntax::Block(block), ..node };
                let blocks = block.body.blocks().filter(|inner| block_name(inner) == name);
                let argument = block.body.get_attribute(name).map(|argument| node.child(&argument.value));
                blocks.flat_map(|inner| node.expand(inner)).chain(argument).collect()
            }
            Syntax::Expression(expression) if is_keyed(expression) => {
                let may_be_it = |key: &Option<Value>| key.as_ref().is_none_or(|key| key.scalar_text() == Some(name));
                node.entries(false).into_iter().filter(|(key, _)| may_be_it(key)).map(|(_, value)| value).collect()
            }
            _ => node.entries(false).into_iter().flat_map(|(_, element)| element.member(name)).collect::<Vec<_>>(),
        };
        self.origins().into_iter().flat_map(named).collect()
    }

    /// A nested block, or each that a dynamic block makes.
    fn expand(&self, block: &'a Block) -> Vec<Self> {
        let node = self.scope.node(self.file, Syntax::Block(block));
        let Some(content) = block.body.get_blocks("content").next().filter(|_| block.has_ident("dynamic")) else {
            return vec![node];
        };
        let renamed = block.body.get_attribute("iterator").and_then(|iterator| iterator.value.as_variable());
        let iterator = renamed.map_or(block_name(block), |name| name.as_str());
        let elements = node.member("for_each").into_iter().flat_map(|each| each.entries(false));
        let mut bindings: Vec<_> = elements.map(|(key, value)| Binding::Pair(key, [value].into())).collect();
        if bindings.is_empty() {
            bindings.push(Binding::Pair(None, [].into()));
        }
        let made = |binding| {
            let mut made = self.scope.node(self.file, Syntax::Block(content));
            made.scope.bound.push((iterator, binding));
            made
        };
        bindings.into_iter().map(made).collect()
    }

    /// The elements of a list or object. In a set, each is its own key.
    pub fn entries(&self, as_set: bool) -> Vec<Element<'a>> {
        let origins = self.origins();
        let is_whole = origins.len() == 1;
        let of_origin = |node: &Self| match node.expression() {
            Some(Expression::Array(elements)) => {
                let position = |at: usize| is_whole.then(|| Value::Number(at.to_string().into()));
                let elements = elements.iter().map(|element| node.child(element)).enumerate();
                elements.map(|(at, each)| (if as_set { each.constant() } else { position(at) }, each)).collect()
            }
            Some(Expression::Object(object)) => {
                object.iter().map(|(key, value)| (node.key(key), node.child(value.expr()))).collect()
            }
            Some(Expression::ForExpr(each)) => node.iterate(each),
            _ => Vec::new(),
        };
        origins.iter().flat_map(of_origin).collect()
    }

    fn key(&self, key: &'a ObjectKey) -> Option<Value> {
        key_name(key).map(|name| Value::Text(name.into())).or_else(|| self.child(key.as_expr()?).constant())
    }

    fn iterate(&self, each: &'a ForExpr) -> Vec<Element<'a>> {
        let element = |(key, value): Element<'a>| {
            let mut inner = self.clone();
            inner.scope.bound.extend(each.intro.key_var.iter().map(|name| (name.as_str(), Binding::Key(key.clone()))));
            inner.scope.bound.push((each.intro.value_var.as_str(), Binding::Value(Rc::new(value))));
            (each.key_expr.as_ref().and_then(|key| inner.child(key).constant()), inner.child(&each.value_expr))
        };
        self.child(&each.intro.collection_expr).entries(false).into_iter().map(element).collect()
    }

    /// Where its value is written: itself, or what it refers to, unites or chooses from.
    pub fn origins(&self) -> Vec<Self> {
        self.scope.steps.set(self.scope.steps.get() + 1);
        if self.scope.depth > DEEPEST || self.scope.steps.get() > MOST_STEPS {
            return Vec::new();
        }
        let next = match self.expression() {
            Some(Expression::Parenthesis(inner)) => vec![self.child(inner.inner())],
            Some(Expression::Conditional(choice)) => {
                vec![self.child(&choice.true_expr), self.child(&choice.false_expr)]
            }
            Some(Expression::StringTemplate(template)) => {
                let only = template.as_single_element().and_then(|element| element.as_interpolation());
                only.map(|only| self.child(&only.expr)).into_iter().collect()
            }
            Some(Expression::FuncCall(call)) => self.arguments(call),
            Some(Expression::Variable(_)) => self.follow(&[]),
            Some(Expression::Traversal(traversal)) => {
                let operators: Vec<_> = traversal.operators.iter().map(|operator| operator.value()).collect();
                self.child(&traversal.expr).follow(&operators)
            }
            _ => Vec::new(),
        };
        let deeper = |mut node: Self| {
            node.scope.depth = self.scope.depth + 1;
            node.origins()
        };
        if next.is_empty() { vec![self.clone()] } else { next.into_iter().flat_map(deeper).collect() }
    }

    fn arguments(&self, call: &'a FuncCall) -> Vec<Self> {
        let mut arguments: Vec<_> = call.args.iter().map(|argument| self.child(argument)).collect();
        match (call.name.name.as_str(), &arguments[..]) {
            ("lookup", [map, key, default @ ..]) => {
                let found = key.constant().and_then(|key| Some(map.member(key.scalar_text()?))).unwrap_or_default();
                if found.is_empty() { default.to_vec() } else { found }
            }
            (name, _) if UNITING.contains(&name) || CONVERTING.contains(&name) => {
                if let Some(list) = arguments.pop_if(|_| call.args.expand_final()) {
                    arguments.extend(list.entries(false).into_iter().map(|(_, element)| element));
                }
                arguments
            }
            _ => Vec::new(),
        }
    }

    /// What these operators select from it.
    fn follow(&self, operators: &[&'a TraversalOperator]) -> Vec<Self> {
        let attribute = |at: usize| match operators.get(at) {
            Some(TraversalOperator::GetAttr(name)) => name.as_str(),
            _ => "",
        };
        let scope = &self.scope;
        let (start, used) = match self.expression().and_then(Expression::as_variable).map(|root| root.as_str()) {
            None => (vec![self.clone()], 0),
            Some(root) => match (scope.binding(root), root) {
                (Some(Binding::Value(node)), _) => (vec![Self::clone(node)], 0),
                (Some(Binding::Pair(_, nodes)), _) if attribute(0) == "value" => (nodes.to_vec(), 1),
                (None, "var") => (scope.variable(attribute(0)), 1),
                (None, "local") => (scope.named("locals", "", attribute(0)), 1),
                (None, "module") if !attribute(1).is_empty() => {
                    let inner = [self.modules(), &[Step { name: attribute(0).to_owned(), key: None }]].concat();
                    (scope.moved_to(&inner).named("output", attribute(1), "value"), 2)
                }
                _ => return Vec::new(),
            },
        };
        let select = |nodes: Vec<Self>, operator: &&'a TraversalOperator| -> Vec<Self> {
            let index = match operator {
                TraversalOperator::GetAttr(name) => return nodes.iter().flat_map(|node| node.member(name)).collect(),
                TraversalOperator::Index(index) => self.child(index).constant(),
                _ => return nodes,
            };
            let entries = nodes.iter().flat_map(|node| node.entries(false));
            let may_be_it = |key: &Option<Value>| key.is_none() || index.is_none() || *key == index;
            entries.filter(|(key, _)| may_be_it(key)).map(|(_, element)| element).collect()
        };
        let mut found = operators.get(used..).unwrap_or_default().iter().fold(start, select);
        let root = self.expression().and_then(Expression::as_variable).map(|root| root.as_str());
        let is_key = matches!(root.and_then(|root| scope.binding(root)), Some(Binding::Pair(Some(key), nodes))
            if nodes.iter().any(|node| node.expression().and_then(Expression::as_str).is_some_and(|text| key.text() == Some(text))));
        let names = root.into_iter().chain((0..operators.len()).map(attribute)).collect();
        let hop = Hop { file: self.file, at: self.span().start, modules: scope.modules.clone(), names, used, is_key };
        for node in found.iter_mut().filter(|_| root.is_some()) {
            let further = node.scope.hops.iter().filter(|own| !scope.hops.contains(own));
            node.scope.hops = scope.hops.iter().chain([&hop]).chain(further).cloned().collect();
        }
        found
    }

    /// Its value, if it is made of nothing but literals.
    pub fn constant(&self) -> Option<Value> {
        let [origin] = &self.origins()[..] else { return None };
        let key = |root: &Expression| match origin.scope.binding(root.as_variable()?)? {
            Binding::Key(key) | Binding::Pair(key, _) => key.clone(),
            Binding::Value(_) => None,
        };
        let interpolated = |elements: &mut dyn Iterator<Item = &'a hcl_edit::template::Element>| {
            let part = |element: &'a hcl_edit::template::Element| match element.as_literal() {
                Some(literal) => Some(literal.to_string()),
                None => origin.child(&element.as_interpolation()?.expr).constant()?.scalar_text().map(str::to_owned),
            };
            elements.map(part).collect::<Option<String>>().map(|text| Value::Text(text.into()))
        };
        match origin.expression()? {
            Expression::Null(_) => Some(Value::Null),
            Expression::Bool(flag) => Some(Value::Bool(*flag.value())),
            Expression::Number(number) => Some(Value::Number(number.value().to_string().into())),
            Expression::String(text) => Some(Value::Text(text.as_str().into())),
            Expression::StringTemplate(template) => interpolated(&mut template.iter()),
            Expression::HeredocTemplate(heredoc) => interpolated(&mut heredoc.template.iter()),
            Expression::Array(_) => {
                origin.entries(false).iter().map(|(_, each)| each.constant()).collect::<Option<_>>().map(Value::List)
            }
            Expression::Object(_) => {
                let entry = |(key, value): Element| Some((Name::from(key?.scalar_text()?), value.constant()?));
                origin.entries(false).into_iter().map(entry).collect::<Option<Vec<_>>>().map(Value::map)
            }
            Expression::FuncCall(call) => {
                let argument = origin.child(call.args.iter().next()?).constant()?;
                Some(Value::Text(respell(call.name.name.as_str(), argument.text()?)?.into()))
            }
            root @ Expression::Variable(_) => key(root),
            Expression::Traversal(traversal) => match traversal.operators.first()?.value() {
                TraversalOperator::GetAttr(name) if matches!(name.as_str(), "key" | "index") => key(&traversal.expr),
                _ => None,
            },
            _ => None,
        }
    }
}

/// The result of one of the functions that give a text another spelling.
pub fn respell(function: &str, text: &str) -> Option<String> {
    match function {
        "trimspace" => Some(text.trim().to_owned()),
        "chomp" => Some(text.trim_end_matches(['\r', '\n']).to_owned()),
        "lower" => Some(text.to_lowercase()),
        "upper" => Some(text.to_uppercase()),
        _ => None,
    }
}

fn is_keyed(expression: &Expression) -> bool {
    expression.is_object() || expression.as_for_expr().is_some_and(|each| each.key_expr.is_some())
}
