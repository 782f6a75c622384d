//! Finds the references and impure calls in an expression, and where in its value each lands.

use hcl_edit::Span;
use hcl_edit::expr::{Expression as Hcl, FuncCall, ObjectKey, TraversalOperator};
use hcl_edit::structure::{Block, Structure};
use hcl_edit::visit::{self, Visit};

use super::SourceFile;
use crate::snapshot::configuration::{Expression, Form, ImpureCall, Reference};
use crate::snapshot::{Key, Step};

pub const IMPURE: [&str; 4] = ["timestamp", "plantimestamp", "uuid", "bcrypt"];
/// Functions whose arguments reach the result with their keys intact.
const TRANSPARENT: [&str; 6] = ["merge", "tomap", "try", "coalesce", "sensitive", "nonsensitive"];

pub struct Reader<'a> {
    file: &'a SourceFile,
    found: &'a mut Expression,
    under: Vec<String>,
    /// No computation stands between here and the whole value.
    verbatim: bool,
}

impl<'a> Reader<'a> {
    pub fn new(file: &'a SourceFile, found: &'a mut Expression) -> Self {
        Self { file, found, under: Vec::new(), verbatim: true }
    }

    pub fn block(&mut self, block: &Block) {
        let is_dynamic = block.has_ident("dynamic");
        for structure in block.body.iter() {
            match structure {
                Structure::Attribute(attribute) if is_dynamic => self.computed(|reader| reader.value(&attribute.value)),
                Structure::Attribute(attribute) => {
                    self.keyed(attribute.key.as_str(), |reader| reader.value(&attribute.value))
                }
                Structure::Block(content) if is_dynamic => self.block(content),
                Structure::Block(inner) => self.keyed(block_name(inner), |reader| reader.block(inner)),
            }
        }
    }

    pub fn value(&mut self, expression: &Hcl) {
        match expression {
            Hcl::Parenthesis(inner) => self.value(inner.inner()),
            Hcl::Array(elements) => elements.iter().for_each(|element| self.value(element)),
            Hcl::Object(object) => {
                for (key, value) in object.iter() {
                    match key_name(key) {
                        Some(name) => self.keyed(name, |reader| reader.value(value.expr())),
                        None => self.computed(|reader| visit::visit_object_item(reader, key, value)),
                    }
                }
            }
            Hcl::Conditional(choice) => {
                self.computed(|reader| reader.value(&choice.cond_expr));
                self.value(&choice.true_expr);
                self.value(&choice.false_expr);
            }
            Hcl::StringTemplate(template) => {
                match template.as_single_element().and_then(|element| element.as_interpolation()) {
                    Some(only) => self.value(&only.expr),
                    None => self.computed(|reader| visit::visit_expr(reader, expression)),
                }
            }
            Hcl::FuncCall(call) => self.call(call),
            _ => {
                let reference = steps(expression).as_deref().and_then(Reference::from_steps);
                self.found.references.extend(reference.map(|reference| Reference {
                    under: self.under.clone(),
                    verbatim: self.verbatim,
                    ..reference
                }));
                self.computed(|reader| visit::visit_expr(reader, expression));
            }
        }
    }

    fn call(&mut self, call: &FuncCall) {
        let name =
            if call.name.namespace.iter().all(|part| part.as_str() == "core") { call.name.name.as_str() } else { "" };
        self.found.is_opaque |= matches!(name, "" | "templatefile" | "templatestring");
        if IMPURE.contains(&name) {
            let place = self.file.place(call.span().or(call.name.name.span()));
            self.found.impure_calls.push(ImpureCall { function: name.to_owned(), under: self.under.clone(), place });
        }
        let arguments = |reader: &mut Self| call.args.iter().for_each(|argument| reader.value(argument));
        if TRANSPARENT.contains(&name) { arguments(self) } else { self.computed(arguments) }
    }

    fn keyed(&mut self, name: &str, read: impl FnOnce(&mut Self)) {
        let depth = self.under.len();
        self.under.extend(self.verbatim.then(|| name.to_owned()));
        read(self);
        self.under.truncate(depth);
    }

    fn computed(&mut self, read: impl FnOnce(&mut Self)) {
        let verbatim = std::mem::replace(&mut self.verbatim, false);
        read(self);
        self.verbatim = verbatim;
    }
}

impl Visit for Reader<'_> {
    fn visit_expr(&mut self, expression: &Hcl) {
        self.value(expression);
    }
}

pub fn key_name(key: &ObjectKey) -> Option<&str> {
    match key {
        ObjectKey::Ident(name) => Some(name.as_str()),
        ObjectKey::Expression(expression) => expression.as_str(),
    }
}

pub fn block_name(block: &Block) -> &str {
    block.labels.first().filter(|_| block.has_ident("dynamic")).map_or(block.ident.as_str(), |label| label.as_str())
}

pub fn form(expression: &Hcl) -> Form {
    fn is_constant(expression: &Hcl) -> bool {
        match expression {
            Hcl::Null(_) | Hcl::Bool(_) | Hcl::Number(_) | Hcl::String(_) => true,
            Hcl::Array(elements) => elements.iter().all(is_constant),
            Hcl::Object(object) => {
                object.iter().all(|(key, value)| key_name(key).is_some() && is_constant(value.expr()))
            }
            _ => false,
        }
    }
    match expression {
        Hcl::Null(_) => Form::Null,
        Hcl::Array(elements) if elements.is_empty() => Form::Empty,
        Hcl::Object(object) if object.is_empty() => Form::Empty,
        _ if is_constant(expression) => Form::Constant,
        _ => Form::Other,
    }
}

/// The steps of a traversal that starts at a name. An index that is not a literal is passed over.
pub fn steps(expression: &Hcl) -> Option<Vec<Step>> {
    let (root, operators) = match expression {
        Hcl::Traversal(traversal) => (&traversal.expr, &traversal.operators[..]),
        other => (other, &[][..]),
    };
    let mut steps = vec![Step { name: root.as_variable()?.as_str().to_owned(), key: None }];
    for operator in operators {
        let key = match operator.value() {
            TraversalOperator::GetAttr(name) => {
                steps.push(Step { name: name.as_str().to_owned(), key: None });
                continue;
            }
            TraversalOperator::Index(index) => index
                .as_str()
                .map(|name| Key::Name(name.to_owned()))
                .or_else(|| index.as_number()?.as_u64().map(Key::Index)),
            TraversalOperator::LegacyIndex(index) => Some(Key::Index(*index.value())),
            _ => None,
        };
        match steps.last_mut().filter(|last| last.key.is_none()) {
            Some(last) => last.key = key,
            None => steps.push(Step { name: String::new(), key }),
        }
    }
    Some(steps)
}
