//! Edits that turn a value into the API's form and leave it following what it is made from.

use super::site::Site;
use super::syntax::{self, Splice};
use super::{declare, layout};
use crate::snapshot::{Address, Value};
use crate::source::{self, Node};

type Respelling = Box<dyn Fn(&str) -> Option<String>>;

/// What goes around an expression, and what that does to a text.
pub struct Wrapper {
    before: String,
    after: String,
    pub apply: Respelling,
}

impl Wrapper {
    /// The one that turns `wanted` into `live`.
    pub fn between(live: &str, wanted: &str) -> Option<Self> {
        let function = |name: &'static str| Self {
            before: format!("{name}("),
            after: ")".to_owned(),
            apply: Box::new(move |text| source::respell(name, text)),
        };
        let ending = |end: &'static str| {
            let (quoted, trimmed) =
                (layout::quoted(end), move |text: &str| text.strip_suffix(end).unwrap_or(text).to_owned());
            [
                Self {
                    before: "trimsuffix(".to_owned(),
                    after: format!(", {quoted})"),
                    apply: Box::new(move |text| Some(trimmed(text))),
                },
                Self {
                    before: format!("format({}, trimsuffix(", layout::quoted(&format!("%s{end}"))),
                    after: format!(", {quoted}))"),
                    apply: Box::new(move |text| Some(trimmed(text) + end)),
                },
            ]
        };
        let compact = Self {
            before: "jsonencode(jsondecode(".to_owned(),
            after: "))".to_owned(),
            apply: Box::new(|text| {
                let mut document: serde_json::Value = serde_json::from_str(text).ok()?;
                document.sort_all_objects();
                Some(document.to_string().replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026"))
            }),
        };
        let all = ["trimspace", "chomp", "lower", "upper"]
            .map(function)
            .into_iter()
            .chain([".", "/", "\n"].into_iter().flat_map(ending));
        all.chain([compact]).find(|wrapper| (wrapper.apply)(wanted).as_deref() == Some(live))
    }

    pub fn around(&self, node: &Node) -> Vec<Splice> {
        syntax::wrap(node, &self.before, &self.after)
    }
}

/// For a reference to another resource that has the live value in another attribute, as its ARN is to its name.
pub fn other_attribute(site: &Site, node: &Node, live: &Value) -> Option<Splice> {
    let (local, _) = syntax::text(node)
        .rsplit_once('.')
        .filter(|_| node.expression().is_some_and(|each| each.as_traversal().is_some()))?;
    let target = Address::parse(local)?;
    let is_it = |address: &Address| {
        address.modules == site.address.modules && address.local() == target.local() && address.key == target.key
    };
    let other = site.history.instances.iter().find(|instance| is_it(&instance.address))?;
    let (name, _) = other.at(site.run).wanted().entries().iter().find(|(_, value)| value == live)?;
    Some((node.span(), format!("{local}.{name}")))
}

/// Puts the elements of a list, or repeated blocks, in the live order.
pub fn reorder(site: &Site, arguments: &[Node], live: &[Value], wanted: &[Value]) -> Option<Vec<Splice>> {
    let nodes: Vec<Node> = match arguments {
        [list] if list.expression().is_some() => {
            declare::written_out(site, list)?.entries(false).into_iter().map(|(_, each)| each).collect()
        }
        blocks => blocks
            .iter()
            .filter(|node| node.block().is_some_and(|block| !block.has_ident("content")))
            .cloned()
            .collect(),
    };
    let mut left: Vec<_> = wanted.iter().zip(&nodes).collect();
    let place = |(value, slot): (&Value, &Node)| {
        let (_, node) = left.remove(left.iter().position(|(own, _)| *own == value)?);
        Some((slot.span(), syntax::text(node).to_owned()))
    };
    live.iter().zip(&nodes).map(place).collect::<Option<Vec<_>>>().filter(|_| nodes.len() == wanted.len())
}
