//! Makes the source say what is live: chooses the edit for each planned change.

use super::declare::{self, New};
use super::effect::Attempt;
use super::recipe::Recipe;
use super::refusal::{Doubt, Refusal};
use super::site::{self, Site};
use super::sites::Sites;
use super::splice::{self, Splice};
use super::steps::{APPLY, Step};
use super::{layout, literal, respell};
use crate::compare::{Edit, same, spelling};
use crate::diagnosis::fleet::InstanceId;
use crate::snapshot::{Action, Key, Value, path_text};
use crate::source::walk::span;
use crate::source::{Data, Evaluated, Kind, Written, elements_of};

/// With `in_place`, a literal takes the place of whatever the value is made from.
pub fn recipe(sites: &Sites, id: InstanceId, edits: &[Edit], in_place: bool) -> Result<Recipe, Refusal> {
    let (site, mut recipe) = (sites.planned(id)?, Recipe::default());
    site.check_only_declaration()?;
    Writer { sites, site: &site, recipe: &mut recipe, in_place }.write_all(edits)?;
    let is_missing = site.seen.action() == Action::Create;
    recipe.expected.needs_apply = is_missing;
    let text = if is_missing { "Apply. If it is missing again after that, something deletes it." } else { APPLY };
    recipe.steps.push(Step::new(&site, text, ["apply"]));
    Ok(recipe)
}

pub fn pin(sites: &Sites, pins: &[(InstanceId, Edit)]) -> Result<Recipe, Refusal> {
    let mut all = Recipe::default();
    for (id, edit) in pins {
        let own = recipe(sites, *id, std::slice::from_ref(edit), true)?;
        all.own_edits.extend(own.own_edits);
        all.steps.extend(own.steps);
    }
    Ok(all)
}

pub fn move_value(sites: &Sites, id: InstanceId, from: &Edit, to: &str) -> Result<Recipe, Refusal> {
    let site = sites.editable(id)?;
    let written = site.written(from)?;
    if written.arguments.is_empty() {
        return Err(Refusal::AlreadyThere);
    }
    let key = |holder: &Evaluated| {
        let block =
            holder.node().filter(|node| site.holds(node))?.block().filter(|block| !block.body.has_attribute(to))?;
        Some(site.edit(span(&block.body.get_attribute(from.path.last()?)?.key), to.to_owned()))
    };
    let edits = written.holders.iter().map(key).collect::<Option<Vec<_>>>();
    let edits = edits.ok_or_else(|| Refusal::NotWrittenOut(from.path.clone()))?;
    Ok(Recipe { edits, steps: vec![Step::new(&site, APPLY, ["apply"])], ..Recipe::default() })
}

struct Writer<'s, 'a> {
    sites: &'s Sites<'a>,
    site: &'s Site<'a>,
    recipe: &'s mut Recipe,
    in_place: bool,
}

/// The value of a key that only the live side has.
fn new_key(edit: &Edit) -> Option<Value> {
    let [only] = &edit.removed[..] else { return None };
    (edit.path.len() > 1 && edit.added.is_empty() && !edit.of_elements).then(|| only.clone())
}

impl<'s, 'a> Writer<'s, 'a> {
    fn attempt<'e>(&self, edit: &'e Edit) -> Attempt<'e, 'a>
    where
        's: 'e,
    {
        Attempt { sites: self.sites, site: self.site, edit }
    }

    /// The keys that one map gains go in together.
    fn write_all(&mut self, edits: &[Edit]) -> Result<(), Refusal> {
        let site = self.site;
        let parent = |edit: &Edit| new_key(edit).map(|_| edit.path[..edit.path.len() - 1].to_vec());
        for group in edits.chunk_by(|a, b| parent(a).is_some() && parent(a) == parent(b)) {
            let written = site.written(&group[0])?;
            let keys: Vec<_> =
                group.iter().filter_map(|edit| Some((edit.path.last()?.clone(), new_key(edit)?))).collect();
            let is_in_a_map =
                !keys.is_empty() && written.arguments.is_empty() && written.depth + 1 == group[0].path.len();
            match &written.holders[..] {
                [map] if is_in_a_map && !map.is_block() && !matches!(map.data, Data::List(..)) => {
                    let map = if let Kind::Encoded(document) = &map.origin.kind { document } else { map };
                    self.checked(self.attempt(&group[0]).add_keys(map, &keys))?
                }
                _ => group.iter().try_for_each(|edit| self.write(edit))?,
            }
        }
        Ok(())
    }

    fn write(&mut self, edit: &Edit) -> Result<(), Refusal> {
        let written = self.site.written(edit)?;
        let is_encoded = |argument: &Evaluated| matches!(argument.origin.kind, Kind::Encoded(_));
        let are_encoded = !written.arguments.is_empty() && written.arguments.iter().all(is_encoded);
        if let Some(inner) = edit.inside_json().filter(|inner| !inner.is_empty() && are_encoded && !self.in_place) {
            return self.write_all(&inner.iter().map(|inner| edit.descend(inner)).collect::<Vec<_>>());
        }
        match (&edit.removed[..], &edit.added[..]) {
            _ if edit.of_elements => self.elements(edit, &written),
            ([], _) => self.leave_out(edit, &written),
            // An unset number reads back as zero, which the provider may not even accept.
            ([zero @ Value::Number(_)], _) if zero.is_blank() && !self.in_place => self.leave_out(edit, &written),
            (_, []) => self.declare(edit, &written),
            ([live @ Value::List(_)], [desired @ Value::List(_)])
                if live != desired && same(live, desired) && !self.in_place =>
            {
                match respell::reorder(self.site, &written.arguments, live.elements(), desired.elements()) {
                    Some(splices) => self.in_block(splices),
                    None => self.replace(edit, &written, live, desired),
                }
            }
            (live, desired) if live.len() == desired.len() => {
                live.iter().zip(desired).try_for_each(|(live, desired)| self.replace(edit, &written, live, desired))
            }
            _ => Err(Refusal::SeveralElements(edit.path.clone())),
        }
    }

    /// Edits whose reach the model has shown.
    fn checked(&mut self, edits: Result<Vec<site::Edit>, Refusal>) -> Result<(), Refusal> {
        edits.map(|edits| self.recipe.own_edits.extend(edits))
    }

    /// Edits that every instance of the block gets.
    fn in_block(&mut self, splices: Vec<Splice>) -> Result<(), Refusal> {
        self.sites.check(self.site)?;
        self.recipe.edits.extend(splices.into_iter().map(|(range, text)| self.site.edit(range, text)));
        Ok(())
    }

    fn replace(&mut self, edit: &Edit, written: &Written<'a>, live: &Value, desired: &Value) -> Result<(), Refusal> {
        let attempt = self.attempt(edit);
        self.checked(if self.in_place {
            attempt.overrule(written, live, desired)
        } else {
            attempt.replace(written, live, desired)
        })
    }

    /// Where the API keeps it for other instances of the block, only for this one.
    fn leave_out(&mut self, edit: &Edit, written: &Written<'a>) -> Result<(), Refusal> {
        let (site, attempt) = (self.site, self.attempt(edit));
        let is_named =
            |holder: &Evaluated| holder.member(&edit.path[written.depth]).is_some_and(|own| !own.is_unknown());
        if written.arguments.iter().all(Evaluated::is_null) && written.holders.iter().any(is_named) {
            return Err(Refusal::NotGiven(edit.path.clone()));
        } else if let [only] = &written.arguments[..]
            && let Some(edits) = attempt.make_conditional(only)
        {
            return self.checked(edits);
        }
        let others: Vec<_> = self.sites.others_of(site).flatten().collect();
        let is_kept = others.iter().any(|other| !other.seen.live().at(&edit.path).is_blank());
        let is_elsewhere = |value: &Evaluated<'a>| attempt.is_asked_for_by_a_call(value) || site.own(value).is_none();
        // Where the object gets the same entry in another way, only the repetition goes.
        let is_repeated = edit.path.len() > 1
            && site.seen.live().entries().iter().any(|(_, map)| map.at(&edit.path[1..]).elements() == &edit.added[..]);
        let must_be_withdrawn = !is_repeated && written.arguments.iter().any(is_elsewhere);
        if must_be_withdrawn || !others.is_empty() {
            let withdrawn =
                written.arguments.iter().map(|value| attempt.withdraw(value)).collect::<Result<Vec<_>, _>>();
            let is_needed_by_all = !is_kept && others.iter().all(|other| !other.desired.at(&edit.path).is_blank());
            if must_be_withdrawn || (withdrawn.is_ok() && !written.arguments.is_empty() && !is_needed_by_all) {
                return self.checked(withdrawn.map(|edits| edits.concat()));
            }
        }
        let is_beside =
            |other: &Site| (other.id.workspace, &other.address.modules) == (site.id.workspace, &site.address.modules);
        match (&site.address.key, &written.arguments[..]) {
            (Some(Key::Name(key)), [argument])
                if is_kept
                    && others.iter().all(is_beside)
                    && let Some(node) = site.own(argument).filter(|_| !argument.is_block()) =>
            {
                self.sites.check(site)?;
                let (at, test) = (node.span().start, format!("each.key == {} ? null : ", layout::quoted(key)));
                self.checked(Ok(vec![site.own_edit(at..at, test)]))
            }
            (_, [only]) if is_kept && let Some(edits) = attempt.make_follow_a_flag(only) => {
                self.recipe.summary = Some(format!(
                    "Make {} a dynamic block, which only the instances that keep it get.",
                    path_text(&edit.path)
                ));
                self.checked(edits)
            }
            _ => self.in_block(declare::remove(site, edit, written)?),
        }
    }

    fn declare(&mut self, edit: &Edit, written: &Written<'a>) -> Result<(), Refusal> {
        let (site, path) = (self.site, edit.path.clone());
        let is_there = |live: &Value| {
            !written.giving(live).is_empty() || (live.is_blank() && written.arguments.iter().any(Evaluated::is_block))
        };
        if edit.removed.iter().all(is_there) {
            return Err(Refusal::AlreadyThere);
        }
        literal::check(&path, &edit.removed, &[])?;
        if let [given] = &written.arguments[..]
            && !given.is_block()
            && (site.is_callers(given)
                || given.nodes().any(|node| !site.holds(node))
                || self.sites.others_of(site).next().is_some())
        {
            let whole = if edit.of_elements { site.seen.live().at(&path) } else { edit.removed[0].clone() };
            let is_plain = whole.elements().iter().all(|each| each.entries().is_empty()) && edit.within.is_empty();
            match self.attempt(edit).at_literal(given, &whole, &given.value()).filter(|_| is_plain) {
                Some(Ok(edits)) => return self.checked(Ok(edits)),
                other if site.is_callers(given) => return other.unwrap_or(Err(Refusal::CallersGive(path))).map(drop),
                _ => {}
            }
        }
        let attributes = self.sites.fleet.attributes(site.id, site.run);
        let new = New::literal(edit, written).ok_or_else(|| Refusal::Sensitive(path.clone()))?;
        let is_dynamic = |holder: &Evaluated| holder.member(&path[written.depth]).is_some_and(|own| own.is_block());
        if attributes.is_read_only(&path)
            || (!attributes.is_configured(&path[..1]) && !site.desired.at(&path[..1]).is_blank())
        {
            return Err(Refusal::ProvidersOwn(path));
        } else if written.arguments.is_empty() && written.holders.iter().any(is_dynamic) {
            return Err(Refusal::NoPlace(path));
        } else if matches!(new, New::Blocks(_))
            && attributes.schema.is_none()
            && !edit.removed.iter().all(Value::is_blank)
        {
            self.recipe.doubt = Some(Doubt::Fields(path));
        }
        self.in_block(declare::add(site, edit, written, &new)?)
    }

    fn elements(&mut self, edit: &Edit, written: &Written<'a>) -> Result<(), Refusal> {
        let (mut live, mut unpaired) = (edit.removed.to_vec(), Vec::new());
        let is_a_swap = live.len() == 1 && edit.added.len() == 1 && live[0].entries().is_empty();
        for desired in edit.added.iter() {
            match live.iter().position(|live| is_a_swap || spelling(live, desired).is_some()) {
                Some(at) => self.replace(edit, written, &live.remove(at), desired)?,
                None => unpaired.push(desired),
            }
        }
        let whole = |value: &Value| value.at(&edit.path);
        match (&live[..], &unpaired[..]) {
            ([], []) => Ok(()),
            (_, []) => self.declare(&Edit { removed: live.into(), ..edit.clone() }, written),
            ([], _) if whole(self.site.seen.live()).is_blank() && edit.within.is_empty() => {
                self.leave_out(edit, written)
            }
            ([], [only]) => self.remove_element(edit, written, only),
            _ if edit.within.is_empty() => {
                self.replace(edit, written, &whole(self.site.seen.live()), &whole(self.site.desired))
            }
            _ => Err(Refusal::SeveralElements(edit.path.clone())),
        }
    }

    fn remove_element(&mut self, edit: &Edit, written: &Written<'a>, element: &Value) -> Result<(), Refusal> {
        let (site, all) = (self.site, written.arguments.iter().flat_map(elements_of));
        let fitting: Vec<_> = all.filter(|each| each.may_be(element) && !each.is_unknown()).collect();
        let [only] = &fitting[..] else { return Err(Refusal::NotWrittenOut(edit.path.clone())) };
        let in_list = |node: crate::source::Node<'a>| {
            let list = written.arguments.iter().find_map(|list| declare::written_out(site, list))?;
            splice::remove_item(&list, |_, range| *range == node.span())
        };
        match site.own(only).filter(|_| only.iteration().is_none()) {
            Some(node) if node.block().is_some() => self.in_block(vec![splice::remove(&node.file.text, node.span())?]),
            Some(node) if let Some(splice) = in_list(node.clone()) => self.in_block(vec![splice]),
            _ => self.checked(self.attempt(edit).withdraw(only)),
        }
    }
}
