//! Type constraints, and the conversions that Terraform makes unasked.

use std::collections::BTreeMap;
use std::sync::Arc;

use hcl_edit::expr::Expression;

use super::value::{Data, Evaluated, Hop, Order};
use crate::snapshot::Name;
use crate::source::syntax::walk::key_name;

pub enum Type<'a> {
    Any,
    Text,
    Number,
    Bool,
    List(Box<Self>),
    Set(Box<Self>),
    Map(Box<Self>),
    Tuple(Vec<Self>),
    Object(Vec<Attribute<'a>>),
}

pub struct Attribute<'a> {
    name: Name,
    of_type: Type<'a>,
    /// Only an optional one can have it.
    default: Option<Evaluated<'a>>,
}

impl<'a> Type<'a> {
    pub fn of(constraint: &'a Expression, evaluate: &dyn Fn(&'a Expression) -> Evaluated<'a>) -> Self {
        let call = constraint.as_func_call();
        let word = constraint.as_variable().map(|word| word.as_str()).or(constraint.as_str());
        let argument = call.and_then(|call| call.args.iter().next());
        let inner = || Box::new(argument.map_or(Type::Any, |inner| Self::of(inner, evaluate)));
        let attribute = |name: &str, constraint: &'a Expression| {
            let optional = constraint.as_func_call().filter(|call| call.name.name.as_str() == "optional");
            let mut arguments = optional.into_iter().flat_map(|call| call.args.iter());
            let of_type = Self::of(arguments.next().unwrap_or(constraint), evaluate);
            Attribute { name: name.into(), of_type, default: arguments.next().map(evaluate) }
        };
        match (word.or(call.map(|call| call.name.name.as_str())), argument) {
            (Some("string"), _) => Type::Text,
            (Some("number"), _) => Type::Number,
            (Some("bool"), _) => Type::Bool,
            (Some("list"), _) => Type::List(inner()),
            (Some("set"), _) => Type::Set(inner()),
            (Some("map"), _) => Type::Map(inner()),
            (Some("tuple"), Some(Expression::Array(all))) => {
                Type::Tuple(all.iter().map(|each| Self::of(each, evaluate)).collect())
            }
            (Some("object"), Some(Expression::Object(all))) => Type::Object(
                all.iter().filter_map(|(key, each)| Some(attribute(key_name(key)?, each.expr()))).collect(),
            ),
            _ => match constraint {
                Expression::Parenthesis(inner) => Self::of(inner.inner(), evaluate),
                _ => Type::Any,
            },
        }
    }
}

pub fn convert<'a>(value: &Evaluated<'a>, to: &Type<'a>) -> Evaluated<'a> {
    let each = |all: Vec<&Evaluated<'a>>, to: &Type<'a>| match to {
        Type::Any => all.iter().map(|one| unify(one, &all[..all.len().min(MOST_COMPARED)])).collect::<Vec<_>>(),
        _ => all.into_iter().map(|one| convert(one, to)).collect(),
    };
    value.with(match (&value.data, to) {
        (Data::Unknown | Data::Invalid | Data::Null | Data::Instance(_), _) | (_, Type::Any) => return value.clone(),
        (Data::Number(_), Type::Text) => value.text().map_or(Data::Unknown, Data::Text),
        (_, Type::Text) => value.text().map_or(Data::Invalid, Data::Text),
        (_, Type::Number) => value.number().map_or(Data::Invalid, Data::Number),
        (_, Type::Bool) => value.flag().map_or(Data::Invalid, Data::Bool),
        (Data::List(all, _), Type::List(to)) => Data::list(each(all.iter().collect(), to)),
        (Data::List(all, _), Type::Set(to)) => set_of(each(all.iter().collect(), to)),
        (Data::List(all, _), Type::Tuple(to)) => Data::list(all.iter().zip(to).map(|(one, to)| convert(one, to))),
        (Data::Map(all, rest), Type::Map(to)) => {
            Data::Map(Arc::new(all.keys().cloned().zip(each(all.values().collect(), to)).collect()), rest.clone())
        }
        (Data::Map(all, rest), Type::Object(attributes)) => {
            Data::map(attributes.iter().map(|Attribute { name, of_type: to, default }| {
                let given = all.get(name).cloned().or_else(|| rest.as_ref()?.member(name));
                let otherwise = || default.clone().unwrap_or_else(|| Evaluated::bare(Data::Null));
                let chosen = match (given, &value.origin.node) {
                    (Some(null), _) if null.is_null() && default.is_some() => otherwise().through(Hop::Condition(null)),
                    (Some(given), _) => given,
                    (None, Some(object)) => otherwise().through(Hop::Omitted(object.clone(), name.clone())),
                    (None, None) => otherwise(),
                };
                (name.clone(), convert(&chosen, to))
            }))
        }
        _ => Data::Invalid,
    })
}

/// So many elements show what type a collection has.
const MOST_COMPARED: usize = 32;

/// A value in the one type that it shares with these: a number beside a string becomes a string.
pub fn unify<'a>(value: &Evaluated<'a>, others: &[&Evaluated<'a>]) -> Evaluated<'a> {
    let all = || others.iter().copied().chain([value]);
    let mixed = || all().flat_map(|each| each.data.children()).take(MOST_COMPARED).collect::<Vec<_>>();
    match &value.data {
        Data::Number(_) | Data::Bool(_) if all().any(|other| matches!(other.data, Data::Text(_))) => {
            convert(value, &Type::Text)
        }
        Data::List(own, order) => {
            let lists = || all().filter_map(|each| if let Data::List(all, _) = &each.data { Some(all) } else { None });
            let mixed = lists().any(|other| other.len() != own.len()).then(mixed);
            let one = |(at, one): (usize, &Evaluated<'a>)| match &mixed {
                Some(mixed) => unify(one, mixed),
                None => unify(one, &lists().map(|other| &other[at]).collect::<Vec<_>>()),
            };
            let is_unsure = all().any(|other| matches!(other.data, Data::List(_, other) if other != *order));
            let order = if is_unsure && *order == Order::List { Order::NotKnown } else { *order };
            value.with(Data::List(own.iter().enumerate().map(one).collect(), order))
        }
        Data::Map(own, rest) => {
            let maps = || all().filter_map(|each| if let Data::Map(all, _) = &each.data { Some(all) } else { None });
            let mixed = maps().any(|other| !other.keys().eq(own.keys())).then(mixed);
            let one = |(name, one): (&Name, &Evaluated<'a>)| match &mixed {
                Some(mixed) => (name.clone(), unify(one, mixed)),
                None => (name.clone(), unify(one, &maps().filter_map(|other| other.get(name)).collect::<Vec<_>>())),
            };
            value.with(Data::Map(Arc::new(own.iter().map(one).collect()), rest.clone()))
        }
        _ => value.clone(),
    }
}

/// The same for equal values, and in the order in which a set has them. `None` if any part is not known.
pub fn identity(value: &Evaluated) -> Option<String> {
    let joined =
        |value: &Evaluated| value.data.children().map(|each| Some(identity(each)? + ";")).collect::<Option<String>>();
    Some(match &value.data {
        Data::Null => "~".to_owned(),
        Data::Bool(flag) => if *flag { "T" } else { "F" }.to_owned(),
        Data::Number(_) => value.text()?.to_string(),
        Data::Text(text) => format!("{text:?}"),
        Data::List(..) => format!("[{}]", joined(value)?),
        Data::Map(entries, None) => format!("<{}>{:?}", joined(value)?, entries.keys()),
        _ => return None,
    })
}

/// Elements that are not known stay, at the end.
pub fn set_of(elements: Vec<Evaluated>) -> Data {
    let (mut known, mut others) = (BTreeMap::new(), Vec::new());
    for element in elements {
        match identity(&element) {
            Some(identity) => drop(known.entry(identity).or_insert(element)),
            None => others.push(element),
        }
    }
    let mut known: Vec<_> = known.into_values().collect();
    if known.iter().all(|each| matches!(each.data, Data::Number(_))) {
        known.sort_by(|a, b| a.number().unwrap_or(0.0).total_cmp(&b.number().unwrap_or(0.0)));
    } else if known.iter().all(|each| matches!(each.data, Data::Text(_))) {
        known.sort_by_key(Evaluated::text);
    }
    Data::List(known.into_iter().chain(others).collect(), Order::Set)
}
