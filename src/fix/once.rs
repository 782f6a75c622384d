//! Edits for what is new in every plan: an impure call, a read that is put off, an output that follows a clock.

use std::collections::BTreeSet;
use std::ops::Range;

use hcl_edit::expr::{ForExpr, FuncCall, ObjectKey, ObjectValue};
use hcl_edit::structure::{Attribute, Block};
use hcl_edit::visit::{self, Visit};

use super::recipe::Recipe;
use super::refusal::Refusal;
use super::site::{Edit, Site};
use super::sites::Sites;
use super::steps::Step;
use super::{layout, splice};
use crate::diagnosis::fleet::InstanceId;
use crate::graph::Trace;
use crate::snapshot::Step as ModuleStep;
use crate::snapshot::configuration::Place;
use crate::source::SourceFile;
use crate::source::walk::{is_impure, key_name, mentions_in, span};

/// Terraform's own resource that holds a value, and the first version that has it.
const KEEPER: &str = "terraform_data";
const KEEPER_SINCE: &str = "1.4";

pub fn make_once(sites: &Sites, calls: &[(InstanceId, Place)]) -> Result<Recipe, Refusal> {
    let (mut recipe, mut done) = (Recipe::default(), BTreeSet::new());
    for (id, place) in calls.iter().filter(|(id, place)| done.insert((id.workspace, place))) {
        let site = sites.planned(*id)?;
        let file = site.source.files.get(&place.file).ok_or_else(|| Refusal::NotInSource(place.file.clone()))?;
        sites.check_file(site.source, file)?;
        if !site.is_at_least(KEEPER_SINCE, &site.address.modules) {
            return Err(Refusal::TooOld);
        }
        let block = file
            .line(place.line)
            .and_then(|(start, line)| file.block_at(start + line.len().saturating_sub(line.trim_start().len())));
        let block = block
            .filter(|block| !block.has_ident("provider") && !file.name.ends_with(".hcl"))
            .ok_or(Refusal::CannotWait)?;
        let modules = (0..=site.address.modules.len()).rev().map(|depth| &site.address.modules[..depth]);
        let modules = modules.into_iter().find(|modules| site.source.has_file(modules, file));
        let mut finder =
            Finder { file, line: place.line, names: Vec::new(), loops: 0, innermost: None, found: Vec::new() };
        finder.visit_body(&block.body);
        for (nth, call) in finder.found.iter().enumerate() {
            // One time serves everything, while each UUID and each hash must stay one of its own.
            let repetition = ["for_each", "count"]
                .into_iter()
                .find_map(|name| block.body.get_attribute(name))
                .filter(|_| !call.is_time);
            let kept = if call.is_in_loop && !call.is_time { whole_loop(block, call)? } else { Kept::of(file, call) };
            let words = block
                .labels
                .last()
                .map(|label| label.to_string())
                .into_iter()
                .chain(call.names.clone())
                .chain((nth > 0).then(|| (nth + 1).to_string()));
            let name = words
                .collect::<Vec<_>>()
                .join("_")
                .to_lowercase()
                .replace(|letter: char| !letter.is_ascii_alphanumeric(), "_")
                .trim_matches('_')
                .replace("__", "_");
            let local = format!("{KEEPER}.{name}");
            if site.source.declares_beside(file, &local) {
                return Err(Refusal::NameTaken(local));
            }
            let mut lines: Vec<String> =
                repetition.iter().map(|given| format!("  {}\n\n", &file.text[span(*given)])).collect();
            lines.push(format!("  input = {}", &file.text[kept.range.clone()]));
            let neighbours = modules.map(|modules| neighbours(sites, &site, modules, block, call)).unwrap_or_default();
            match &kept.made_from {
                Some(text) => lines.push(format!("  triggers_replace = sha256({text})")),
                None if neighbours.is_empty() => {}
                None => {
                    lines.push(format!("  triggers_replace = [{}]", neighbours.join(", ")));
                    let call = &file.text[call.range.clone()];
                    recipe.gives_up =
                        Some(format!("{call} gives a new value only when {} changes.", neighbours.join(" or ")));
                }
            }
            lines.push("\n  lifecycle {\n    ignore_changes = [input]\n  }".to_owned());
            let key =
                repetition.map_or("", |given| if given.has_key("count") { "[count.index]" } else { "[each.key]" });
            let (after, keeper) = (
                layout::line_end(&file.text, span(block).end),
                layout::block(&format!("resource \"{KEEPER}\" \"{name}\""), &lines),
            );
            let splices = [(kept.range, format!("{local}{key}.input")), (after..after, format!("\n{keeper}"))];
            recipe.own_edits.extend(splices.map(|splice| Edit::of(file, splice)));
            recipe.expected.new_blocks.push(local);
        }
        recipe.steps.push(Step::new(
            &site,
            "Apply. The value changes once more, with all that follows from it, and then stays.",
            ["apply"],
        ));
    }
    recipe.expected.needs_apply = true;
    Ok(recipe)
}

/// The variables and locals beside a call, whose change is a new release. For a time, failing any in its own argument,
/// those of the resource that it reaches.
fn neighbours(sites: &Sites, site: &Site, modules: &[ModuleStep], block: &Block, call: &Call) -> Vec<String> {
    let steady = |block: &Block, within: Range<usize>, is_its_own: bool| {
        let mut found = BTreeSet::new();
        for mention in mentions_in(&block.body).iter().filter(|mention| within.contains(&mention.span.start)) {
            let [root, name, ..] = &mention.steps[..] else { continue };
            let value = match &*root.name {
                "var" if !sites.fleet.secrets.names_a_secret(&name.name) => site.model.variable(modules, &name.name),
                "local" if !sites.fleet.secrets.names_a_secret(&name.name) => site.model.local(modules, &name.name),
                _ => continue,
            };
            let trace = Trace::of(&value, modules, true);
            let is_secret = trace.variables.iter().any(|name| sites.fleet.secrets.names_a_secret(name));
            // A resource behind it may wait for the call, unless the call already waits for that.
            if trace.impure.is_empty()
                && trace.opaque.is_empty()
                && !is_secret
                && (is_its_own || trace.origins.is_empty())
            {
                found.insert(format!("{}.{}", root.name, name.name));
            }
        }
        Vec::from_iter(found)
    };
    let argument = block.body.iter().map(span).find(|range| range.contains(&call.range.start)).unwrap_or_default();
    match steady(block, argument, true) {
        none if none.is_empty() && call.is_time && *modules == site.address.modules => {
            steady(site.block, span(site.block), false)
        }
        own => own,
    }
}

/// What the new resource keeps, and the text whose change has that made again.
struct Kept {
    range: Range<usize>,
    made_from: Option<String>,
}

impl Kept {
    fn of(file: &SourceFile, call: &Call) -> Self {
        Self { range: call.range.clone(), made_from: call.argument.clone().map(|range| file.text[range].to_owned()) }
    }
}

/// Each element has a value of its own, so the result of the loop is kept, if that is made of variables and locals
/// alone.
fn whole_loop(block: &Block, call: &Call) -> Result<Kept, Refusal> {
    let (range, own) = call.only_loop.clone().ok_or(Refusal::InALoop)?;
    let mut inputs = BTreeSet::new();
    for mention in mentions_in(&block.body).iter().filter(|mention| range.contains(&mention.span.start)) {
        match &mention.steps[..] {
            [root, ..] if own.contains(&root.name) => {}
            [root, name, ..] if ["var", "local"].contains(&&*root.name) => {
                _ = inputs.insert(format!("{}.{}", root.name, name.name))
            }
            _ => return Err(Refusal::InALoop),
        }
    }
    let made_from = match &Vec::from_iter(inputs)[..] {
        [] => None,
        [only] => Some(format!("jsonencode({only})")),
        all => Some(format!("jsonencode([{}])", all.join(", "))),
    };
    Ok(Kept { range, made_from })
}

struct Call {
    range: Range<usize>,
    argument: Option<Range<usize>>,
    /// Those of the argument and the keys under which it stands.
    names: Vec<String>,
    is_time: bool,
    is_in_loop: bool,
    /// The `for` expression around it, with its variables, if there is no other loop.
    only_loop: Option<(Range<usize>, Vec<String>)>,
}

/// Finds the impure calls on one line.
struct Finder<'a> {
    file: &'a SourceFile,
    line: usize,
    names: Vec<String>,
    loops: usize,
    innermost: Option<(Range<usize>, Vec<String>)>,
    found: Vec<Call>,
}

impl Finder<'_> {
    fn within(&mut self, name: Option<&str>, is_loop: bool, visit: impl FnOnce(&mut Self)) {
        let (depth, loops) = (self.names.len(), self.loops);
        self.names.extend(name.map(str::to_owned));
        self.loops += usize::from(is_loop);
        visit(self);
        self.names.truncate(depth);
        self.loops = loops;
    }
}

impl Visit for Finder<'_> {
    fn visit_attr(&mut self, attribute: &Attribute) {
        self.within(Some(&attribute.key), false, |finder| visit::visit_attr(finder, attribute));
    }

    fn visit_block(&mut self, block: &Block) {
        self.within(None, block.has_ident("dynamic"), |finder| visit::visit_block(finder, block));
    }

    fn visit_for_expr(&mut self, each: &ForExpr) {
        let variables =
            each.intro.key_var.iter().chain([&each.intro.value_var]).map(|name| name.as_str().to_owned()).collect();
        let outer = self.innermost.replace((span(each), variables));
        self.within(None, true, |finder| visit::visit_for_expr(finder, each));
        self.innermost = outer;
    }

    fn visit_object_item(&mut self, key: &ObjectKey, value: &ObjectValue) {
        self.within(key_name(key), false, |finder| finder.visit_object_value(value));
    }

    fn visit_expr(&mut self, expression: &hcl_edit::expr::Expression) {
        let is_it = |call: &&FuncCall| is_impure(call) && self.file.place(span(expression).start).line == self.line;
        match expression.as_func_call().filter(is_it) {
            Some(call) => self.found.push(Call {
                range: span(expression),
                argument: call.args.iter().next().map(span),
                names: self.names.clone(),
                is_time: call.name.name.ends_with("timestamp"),
                is_in_loop: self.loops > 0,
                only_loop: self.innermost.clone().filter(|_| self.loops == 1),
            }),
            None => visit::visit_expr(self, expression),
        }
    }
}

pub fn drop_depends_on(sites: &Sites, data: InstanceId) -> Result<Recipe, Refusal> {
    let site = sites.editable(data)?;
    let given = site.block.body.get_attribute("depends_on").ok_or(Refusal::OrdersAModule)?;
    let (range, text) = splice::remove(&site.file.text, span(given))?;
    let steps = vec![Step::new(&site, "Apply. The plan should read the data source at once.", ["apply"])];
    let mut recipe = Recipe { own_edits: vec![site.own_edit(range, text)], steps, ..Recipe::default() };
    recipe.expected.needs_apply = true;
    Ok(recipe)
}

pub fn drop_output(sites: &Sites, output: InstanceId) -> Result<Recipe, Refusal> {
    let name = sites.fleet.address(output).as_str();
    let found =
        sites.fleet.source(output.workspace).and_then(|source| Some((source, *source.blocks(&[], name).first()?)));
    let (source, (file, block)) = found.ok_or_else(|| Refusal::NotInSource(name.to_owned()))?;
    sites.check_file(source, file)?;
    Ok(Recipe {
        own_edits: vec![Edit::of(file, splice::remove(&file.text, span(block))?)],
        steps: vec![Step::in_workspace(
            &sites.fleet.history(output.workspace).name,
            "Apply, which takes the output out of the state.",
            ["apply"],
        )],
        ..Recipe::default()
    })
}
