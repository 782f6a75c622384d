//! The entries against extracts of the providers' own schemas, which `extract.py` writes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use wildmatch::WildMatch;

use crate::data::{Entry, entries, joins, listed, project, tables, texts};
use crate::workspace::{Resource, UNKNOWN, resource};

/// conda-forge has no build of these.
const WITHOUT_A_SCHEMA: &[&str] = &["databricks", "snowflake"];

/// Found in the provider's source, at another version than that of the extract.
const IN_OTHER_VERSIONS: &[&str] = &[
    "aws_lambda_resource_policy",
    "azurerm_virtual_network.subnet.address_prefix",
    "github_repository_collaborators.ignore_team",
    "github_team_members.team_slug",
];

/// The marks of each attribute, by type and dotted path.
static SCHEMAS: LazyLock<BTreeMap<String, BTreeMap<String, String>>> = LazyLock::new(|| {
    let providers: BTreeSet<_> = entries().into_iter().map(|entry| entry.provider).collect();
    let read = |provider: &String| fs::read_to_string(project(&format!("tests/catalogue/schemas/{provider}.txt")));
    let text: String = providers.iter().filter(|name| is_covered(name)).map(|name| read(name).expect(name)).collect();
    let attribute = |word: &str| {
        let (path, marks) = word.split_at(word.find(['!', '?', '=', '{']).unwrap_or(word.len()));
        (path.to_owned(), marks.to_owned())
    };
    let lines = text.lines().filter(|line| !line.starts_with('#')).map(|line| line.split_once(' ').unwrap());
    lines.map(|(kind, words)| (kind.to_owned(), words.split(' ').map(attribute).collect())).collect()
});

fn is_covered(name: &str) -> bool {
    !WITHOUT_A_SCHEMA.iter().any(|provider| name.starts_with(provider))
}

/// A resource as its first plan shows it: the schema must have each attribute, and the provider's own are unknown.
pub fn planned(address: &str, mut values: Value) -> Resource {
    let schema = &SCHEMAS[address.split('.').next().unwrap()];
    for name in values.as_object().unwrap().keys() {
        assert!(schema.contains_key(name), "{address} has no attribute {name}");
    }
    for (name, _) in schema.iter().filter(|(name, marks)| !name.contains('.') && marks.contains('=')) {
        values.as_object_mut().unwrap().entry(name).or_insert(UNKNOWN.into());
    }
    resource(address, values)
}

/// Whether the type, or one of its family, has the attribute. The keys of a JSON document are in no schema.
fn has(name: &str, path: &str) -> bool {
    static IMPLIED: LazyLock<Vec<Value>> = LazyLock::new(|| tables("implied"));
    let (family, top) = (WildMatch::new(name), path.split('.').next().unwrap());
    let path = if ["policy", "policy_data", "manifest"].contains(&top) { top } else { path };
    let is_implied = |kind: &str| {
        let mut lists = IMPLIED.iter().filter(|table| table["attribute"] == path).flat_map(implied_types);
        lists.any(|each| each == kind)
    };
    let mut schemas = SCHEMAS.iter().filter(|(kind, _)| family.matches(kind));
    schemas.any(|(kind, schema)| path.is_empty() || schema.contains_key(path) || is_implied(kind))
}

fn implied_types(table: &Value) -> Vec<&str> {
    table["values"].as_object().unwrap().values().flat_map(texts).collect()
}

/// Each type must have one of the paths, and each path must be in one of the types.
fn lacking(types: &[&str], paths: &[impl AsRef<str>]) -> Vec<String> {
    let (there, unknown): (Vec<&str>, Vec<&str>) =
        types.iter().filter(|name| is_covered(name)).partition(|name| has(name, ""));
    let pairs = there.iter().flat_map(|name| paths.iter().map(move |path| (name, path.as_ref())));
    let is_lacking = |(name, path): &(&&str, &str)| {
        !paths.iter().any(|path| has(name, path.as_ref())) || !there.iter().any(|name| has(name, path))
    };
    let attributes = pairs.filter(is_lacking).map(|(name, path)| format!("{name}.{path}"));
    unknown.into_iter().map(str::to_owned).chain(attributes).collect()
}

/// The attributes that an entry names for the owner (0) or the member (1), as groups of alternatives.
fn named(entry: &Entry, at: usize) -> Vec<Vec<String>> {
    let (keys, role) = (&entry.keys, ["owner", "member"][at]);
    let side = keys.get(role).unwrap_or(keys);
    let conditions = [&side["when"], &side["unless"], &side["when_either"]]
        .into_iter()
        .chain([&keys["member_blind_when"], &keys["member_adds_when"]].into_iter().filter(|_| at == 1));
    let text = keys.to_string();
    let quoted = Regex::new(&format!(r"\{{{role}\.([\w.]+)\}}")).unwrap();
    let plain = [&keys["overlap"], &keys["covers"]["attribute"], &keys["owns_under"]].into_iter().filter(|_| at == 0);
    let single = (conditions.flat_map(|each| each.as_object().into_iter().flatten()).map(|(path, _)| path.as_str()))
        .chain(quoted.captures_iter(&text).map(|found| found.get(1).unwrap().as_str()))
        .chain(plain.filter_map(Value::as_str))
        .chain(texts(&keys["key"]));
    let mut groups: Vec<Vec<&str>> = single.map(|path| vec![path]).collect();
    groups.push(texts(&side["attributes"]));
    groups.extend(joins(&keys["join"]).iter().map(|join| join[at].clone()));
    let mut groups: Vec<Vec<String>> =
        groups.iter().map(|group| group.iter().map(|&path| path.into()).collect()).collect();
    if let Some(sides) = listed(keys) {
        let attribute = Regex::new(if sides[at].contains('{') { r"\{([\w.]+)\}" } else { r"([\w.]+)" }).unwrap();
        let names: Vec<String> = attribute.captures_iter(sides[at]).map(|found| found[1].to_owned()).collect();
        let block = names[0].rsplit_once('.').map_or(String::new(), |(block, _)| format!("{block}."));
        for join in joins(&keys["listed_with"]) {
            // The `value` of a map's key is no attribute.
            let is_of_a_map =
                join[at] == ["value"] && MAPS.iter().any(|map| names.iter().any(|name| name.ends_with(map)));
            groups.extend((!is_of_a_map).then(|| join[at].iter().map(|name| format!("{block}{name}")).collect()));
        }
        groups.push(names);
    }
    groups
}

const MAPS: &[&str] = &["tags", "labels", "annotations", "data", "subkeys"];

fn lacking_for_entries() -> Vec<String> {
    let mut found = Vec::new();
    for entry in entries() {
        let keys = &entry.keys;
        for (at, role) in ["owner", "member"].into_iter().enumerate() {
            let types = texts(&keys.get(role).unwrap_or(keys)["types"]);
            found.extend(named(&entry, at).iter().flat_map(|paths| lacking(&types, paths)));
            // Some of an entry's types may lie outside any scope, as a cluster role has no namespace.
            for join in joins(&keys["scope"]) {
                let is_in_none = types.iter().all(|name| !lacking(&[name], &join[at]).is_empty());
                found.extend(lacking(&types, &join[at]).into_iter().filter(|_| is_in_none));
            }
        }
        if let Some(over) = keys.get("over") {
            let path = format!("{}.{}", over["attribute"], over["field"]).replace('"', "");
            found.extend(lacking(&texts(&over["types"]), &[path]));
        }
    }
    found
}

fn lacking_for_other_tables() -> Vec<String> {
    let mut found = Vec::new();
    for spelling in tables("spelling") {
        found.extend(lacking(&texts(&spelling["types"]), &texts(&spelling["attributes"])));
    }
    found.extend(tables("implied").iter().flat_map(|table| lacking(&implied_types(table), &[""])));
    for patch in tables("patch").iter().filter(|patch| patch["edit"] == "move") {
        let into = [patch["into"].as_str().unwrap()];
        let parts = patch["parts"].as_array().unwrap().iter().flat_map(texts);
        for argument in parts.chain(texts(&patch["shared"])) {
            let inline = texts(&patch["blocks"]).into_iter().map(|block| format!("{block}.{argument}"));
            found.extend(inline.flat_map(|path| lacking(&texts(&patch["types"]), &[path])));
            found.extend(lacking(&into, &[patch["rename"][argument].as_str().unwrap_or(argument)]));
        }
        found.extend(lacking(&into, &[patch["parent"].as_str().unwrap()]));
    }
    found
}

#[test]
fn the_providers_have_every_type_and_attribute() {
    let found: BTreeSet<String> = lacking_for_entries().into_iter().chain(lacking_for_other_tables()).collect();
    let found: Vec<_> = found.iter().map(String::as_str).collect();
    assert_eq!(found, IN_OTHER_VERSIONS, "after naming a new type or block, run tests/catalogue/schemas/extract.py");
}

#[test]
fn a_misspelled_type_or_attribute_is_noticed() {
    assert_eq!(lacking(&["aws_route_tables"], &["route"]), ["aws_route_tables"]);
    assert_eq!(lacking(&["aws_route_table"], &["id", "routes"]), ["aws_route_table.routes"]);
    assert_eq!(lacking(&["aws_route_table", "aws_route"], &["route"]), ["aws_route.route"]);
}

/// Terraform takes away what a provider reads into an attribute that is left out, unless it is computed.
/// A schema does not say whether a block is computed.
#[test]
fn unset_is_empty_where_the_attribute_is_not_computed() {
    let mut wrong = Vec::new();
    for entry in entries().iter().filter(|entry| entry.shape == "collection") {
        let (keys, owner) = (&entry.keys, &entry.keys["owner"]);
        let families: Vec<_> = texts(&owner["types"]).into_iter().map(WildMatch::new).collect();
        let schemas = SCHEMAS.iter().filter(|(kind, _)| families.iter().any(|family| family.matches(kind)));
        let is_a_join = |name: &&str| joins(&keys["join"]).iter().any(|join| join[0].contains(name));
        for ((kind, schema), name) in
            schemas.flat_map(|schema| texts(&owner["attributes"]).into_iter().map(move |name| (schema, name)))
        {
            let marks = schema.get(name).filter(|marks| *marks != "{}" && !is_a_join(&name));
            if marks.is_some_and(|marks| marks.contains('=') == (keys["unset"] == "empty")) {
                wrong.push(format!("{}: {kind}.{name}", entry.id()));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

/// An entry that joins on all other attributes never fires if one side has one that the other lacks.
#[test]
fn the_two_sides_of_a_family_name_their_parent_alike() {
    let mut compared = 0;
    for entry in entries().iter().filter(|entry| entry.shape == "collection" && is_covered(&entry.provider)) {
        let Some(excepted) = entry.keys.get("join_rest_except").map(texts) else { continue };
        let rest = |kind: &str| {
            let names = SCHEMAS.get(kind)?.keys().filter(|name| !name.contains('.'));
            let is_joined = |name: &&String| {
                !excepted.contains(&name.as_str()) && !["id", "etag", "timeouts"].contains(&name.as_str())
            };
            Some(names.filter(is_joined).collect::<Vec<_>>())
        };
        let [owner, member] = entry.types()[..] else { panic!("{} has more than two types", entry.id()) };
        let (start, end) = owner.split_once('*').unwrap();
        for family in SCHEMAS.keys().filter_map(|kind| kind.strip_prefix(start)?.strip_suffix(end)) {
            if let Some(theirs) = rest(&member.replace('*', family)) {
                assert_eq!(rest(&owner.replace('*', family)).unwrap(), theirs, "{} for {family}", entry.id());
                compared += 1;
            }
        }
    }
    assert!(compared > 100);
}
