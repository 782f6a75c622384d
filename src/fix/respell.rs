//! Edits that turn a value into the API's form and leave it following what it is made from.

use std::sync::Arc;

use super::site::Site;
use super::splice::{self, Splice};
use super::{declare, layout};
use crate::snapshot::Value;
use crate::source::{self, Evaluated, Node};

type Respelling = Arc<dyn Fn(&str) -> Option<String> + Send + Sync>;

/// What goes around an expression, and what that does to a text.
pub struct Wrapper {
    before: String,
    after: String,
    pub apply: Respelling,
}

impl Wrapper {
    /// The one that turns `desired` into `live`.
    pub fn between(live: &str, desired: &str) -> Option<Self> {
        let function = |name: &'static str| Self {
            before: format!("{name}("),
            after: ")".to_owned(),
            apply: Arc::new(move |text| source::respell(name, text)),
        };
        let ending = |end: &'static str| {
            let (quoted, trimmed) =
                (layout::quoted(end), move |text: &str| text.strip_suffix(end).unwrap_or(text).to_owned());
            [
                Self {
                    before: "trimsuffix(".to_owned(),
                    after: format!(", {quoted})"),
                    apply: Arc::new(move |text| Some(trimmed(text))),
                },
                Self {
                    before: format!("format({}, trimsuffix(", layout::quoted(&format!("%s{end}"))),
                    after: format!(", {quoted}))"),
                    apply: Arc::new(move |text| Some(trimmed(text) + end)),
                },
            ]
        };
        let compact = Self {
            before: "jsonencode(jsondecode(".to_owned(),
            after: "))".to_owned(),
            apply: Arc::new(|text| {
                let mut document: serde_json::Value = serde_json::from_str(text).ok()?;
                document.sort_all_objects();
                Some(document.to_string().replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026"))
            }),
        };
        let all = ["trimspace", "chomp", "lower", "upper"]
            .map(function)
            .into_iter()
            .chain([".", "/", "\n"].into_iter().flat_map(ending));
        all.chain([compact]).find(|wrapper| (wrapper.apply)(desired).as_deref() == Some(live))
    }

    pub fn around(&self, node: &Node) -> Vec<Splice> {
        splice::wrap(node, &self.before, &self.after)
    }
}

/// Puts the elements of a list, or repeated blocks, in the live order.
pub fn reorder<'a>(
    site: &Site<'a>,
    arguments: &[Evaluated<'a>],
    live: &[Value],
    desired: &[Value],
) -> Option<Vec<Splice>> {
    let nodes: Vec<Node> = match arguments {
        [list] if !list.is_block() => {
            let list = declare::written_out(site, list)?;
            list.expression()?.as_array()?.iter().map(|each| list.child(each)).collect()
        }
        blocks => {
            blocks.iter().filter(|block| block.iteration().is_none()).filter_map(|block| site.own(block)).collect()
        }
    };
    // The source may have been put in order since the plan.
    let values: Vec<_> = arguments.iter().flat_map(source::elements_of).collect();
    if !values.iter().zip(desired).all(|(value, desired)| value.may_be(desired)) {
        return values.iter().zip(live).all(|(value, live)| value.may_be(live)).then(Vec::new);
    }
    let mut left: Vec<_> = desired.iter().zip(&nodes).collect();
    let place = |(value, slot): (&Value, &Node)| {
        let (_, node) = left.remove(left.iter().position(|(own, _)| *own == value)?);
        Some((slot.span(), node.text().to_owned()))
    };
    live.iter().zip(&nodes).map(place).collect::<Option<Vec<_>>>().filter(|_| nodes.len() == desired.len())
}
