//! Shows, with an owner's own values, what one of its inline entries becomes as a resource of its own.

use crate::catalog::PatchEdit;
use crate::diagnosis::estate::{Estate, Id};
use crate::snapshot::{Address, Name, Value};

/// Only where the advice names the type that the catalogue's patch makes.
pub fn standalone(estate: &Estate, entry: &str, advice: &str, owner: Id, attribute: &Name) -> Option<String> {
    let patch = estate.catalog.patches.iter().find(|patch| patch.entries.iter().any(|id| id == entry))?;
    let PatchEdit::Move(how) = &patch.edit else { return None };
    let (address, (_, wanted)) = (estate.address(owner), estate.current(owner).filter(|_| advice.contains(&how.into))?);
    let entries = wanted.get(attribute).elements();
    let inline = entries.first().filter(|inline| !inline.has_unknown() && !inline.has_secret())?;
    let part = how
        .parts
        .iter()
        .find(|part| part.iter().any(|name| !inline.get(name).is_blank() && !how.one_of_list.contains(name)))?;

    let key = address.key.as_ref().map(ToString::to_string).unwrap_or_default();
    let mut arguments = vec![(&how.parent, format!("{}{key}.id", address.local()))];
    arguments.extend(how.block_as.iter().map(|name| (name, Value::Text(attribute.clone()).to_string())));
    let given = how.shared.iter().chain(part).filter(|name| !inline.get(name).is_empty());
    arguments.extend(given.map(|name| (how.rename.get(name).unwrap_or(name), inline.get(name).to_string())));
    let width = arguments.iter().map(|(name, _)| name.len()).max()?;
    let body: String = arguments.iter().map(|(name, value)| format!("  {name:width$} = {value}\n")).collect();

    let name = format!("{}_{attribute}_1", address.local().rsplit('.').next()?);
    let id = wanted.get("id").text().and_then(|id| how.import_id(id, attribute, inline, part));
    let to = Address::new(address.modules.clone(), "managed", &how.into, &name, None);
    let import =
        id.map(|id| format!("\nimport {{\n  to = {to}\n  id = {}\n}}", Value::Text(id.into()))).unwrap_or_default();
    let more =
        if entries.len() > 1 { format!("\n# and likewise for the other {}", entries.len() - 1) } else { String::new() };
    Some(format!("resource \"{}\" \"{name}\" {{\n{body}}}{import}{more}", how.into))
}
