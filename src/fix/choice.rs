//! Gives each finding the best remedy that the source can take, and that goes with those of the others.

use super::changes::{Changes, Preview, masks_in};
use super::recipe::Recipe;
use super::refusal::{Doubt, Refusal};
use super::request::{Outcome, Patch, Proof, Request};
use super::sites::Sites;
use super::{cures, sharing};
use crate::advice::{Cure, Safety};
use crate::read::KnownSecrets;
use crate::report::finding::{Advice, Finding};
use crate::snapshot::Value;

pub struct Choices<'a, 'b, 'f> {
    pub sites: &'b Sites<'f>,
    request: &'b Request<'f>,
    will_verify: bool,
    pub all: Vec<Choice<'a>>,
}

pub struct Choice<'a> {
    pub finding: &'a Finding,
    untried: std::slice::Iter<'a, Advice>,
    pub chosen: Option<Chosen<'a>>,
    pub proof: Option<Proof>,
    withheld: Vec<(&'a Advice, Refusal)>,
}

pub struct Chosen<'a> {
    pub advice: &'a Advice,
    recipe: Recipe,
    preview: Preview,
}

impl<'a, 'b, 'f> Choices<'a, 'b, 'f> {
    pub fn new(findings: &[&'a Finding], sites: &'b Sites<'f>, request: &'b Request<'f>, will_verify: bool) -> Self {
        let choice = |finding: &&'a Finding| Choice {
            finding,
            untried: finding.remedies.iter(),
            chosen: None,
            proof: None,
            withheld: Vec::new(),
        };
        let mut choices = Self { sites, request, will_verify, all: findings.iter().map(choice).collect() };
        (0..findings.len()).for_each(|at| choices.advance(at));
        choices.settle();
        choices
    }

    /// Withholds these findings' remedies, and goes on to their next.
    pub fn reject(&mut self, positions: &[usize], reason: &Refusal) {
        positions.iter().for_each(|at| self.withhold(*at, reason.clone()));
        self.settle();
    }

    fn withhold(&mut self, at: usize, reason: Refusal) {
        let choice = &mut self.all[at];
        choice.withheld.extend(choice.chosen.take().map(|chosen| (chosen.advice, reason)));
        choice.proof = None;
        self.advance(at);
    }

    /// Withholding one remedy can leave another's block shared with an instance that is no longer patched.
    fn settle(&mut self) {
        loop {
            let recipes: Vec<_> = (0..self.all.len()).map(|at| self.recipe(at)).collect();
            let objections = sharing::objections(self.sites, &recipes);
            if objections.is_empty() {
                return;
            }
            objections.into_iter().for_each(|(at, reason)| self.withhold(at, reason));
        }
    }

    fn advance(&mut self, at: usize) {
        let (finding, request) = (self.all[at].finding, self.request);
        let is_kept = |address: &String| request.keeps.contains(address);
        let is_asked_for = |advice: &&Advice| {
            let has_a_side = finding.roots.iter().any(|root| is_kept(&root.address));
            advice.safety != Safety::Manual
                && (request.kinds.is_empty() || request.kinds.iter().any(|kind| kind == advice.kind))
                && (!has_a_side || advice.keeps.as_ref().is_some_and(is_kept))
        };
        while let Some(advice) = self.all[at].untried.find(is_asked_for) {
            match self.check(finding, advice) {
                Ok((recipe, preview)) => return self.all[at].chosen = Some(Chosen { advice, recipe, preview }),
                Err(reason) => {
                    if reason.is_final() {
                        self.all[at].untried = [].iter();
                    }
                    self.all[at].withheld.push((advice, reason));
                }
            }
        }
    }

    fn check(&self, finding: &Finding, advice: &Advice) -> Result<(Recipe, Preview), Refusal> {
        let mut recipe = cures::recipe(finding, advice, self.sites)?;
        if !rests_on_what_is_printed(&advice.cure)
            && finding.roots.iter().any(|root| self.sites.is_printed(&root.workspace))
        {
            recipe.doubt = Some(Doubt::Printed);
        }
        let preview = Preview::new(self.sites, cures::edits(self.sites, [&recipe])?, self.secrets())?;
        if recipe.steps.iter().flat_map(|step| &step.command).any(|word| masks_in(word) > 0) {
            return Err(Refusal::Masked);
        }
        let is_allowed = advice.safety == Safety::Safe || self.request.allows_unsafe;
        match &recipe.doubt {
            _ if preview.hcl.is_empty() => Err(Refusal::AlreadyThere),
            _ if recipe
                .steps
                .iter()
                .any(|step| step.changes_state() && self.sites.has_unseen_sibling(&step.workspace)) =>
            {
                Err(Refusal::UnseenWorkspace)
            }
            Some(doubt) if !self.will_verify => Err(Refusal::NeedsPlan { doubt: doubt.clone(), is_allowed }),
            _ if !is_allowed => Err(Refusal::NeedsUnsafe),
            _ => Ok((recipe, preview)),
        }
    }

    /// Those to keep out of a patch that is to be shown.
    fn secrets(&self) -> Option<&KnownSecrets> {
        self.request.is_shown.then_some(self.sites.fleet.secrets)
    }

    pub fn recipe(&self, at: usize) -> Option<&Recipe> {
        self.all[at].chosen.as_ref().map(|chosen| &chosen.recipe)
    }

    pub fn changes(&self, positions: impl IntoIterator<Item = usize>) -> Result<Changes, Refusal> {
        let edits = cures::edits(self.sites, positions.into_iter().filter_map(|at| self.recipe(at)))?;
        Changes::new(self.sites, edits, self.secrets())
    }

    pub fn outcomes(self) -> Vec<Outcome<'a>> {
        let outcome = |Choice { finding, chosen, proof, withheld, .. }| {
            let patch = chosen.map(|Chosen { advice, recipe, preview: Preview { hcl, digest } }| Patch {
                advice: as_carried_out(advice, &recipe, self.sites.fleet.secrets),
                steps: recipe.steps,
                digest,
                hcl,
                proof,
            });
            Outcome { finding, patch, withheld, needs_unsafe: false }
        };
        self.all.into_iter().map(outcome).collect()
    }
}

fn as_carried_out(advice: &Advice, recipe: &Recipe, secrets: &KnownSecrets) -> Advice {
    let own = |text: &Option<String>| text.clone().filter(|text| !secrets.covers_part(text));
    let first = recipe.steps.iter().find(|step| step.changes_state()).map(|step| {
        format!(
            "Run `terraform {}` first, or the apply destroys the object.",
            step.command.iter().take(2).cloned().collect::<Vec<_>>().join(" ")
        )
    });
    let warnings: Vec<_> = own(&recipe.gives_up).or(advice.warning.clone()).into_iter().chain(first).collect();
    Advice {
        summary: own(&recipe.summary).unwrap_or(advice.summary.clone()),
        warning: (!warnings.is_empty()).then(|| warnings.join(" ")),
        ..advice.clone()
    }
}

/// Whether a remedy needs no more of a resource than any printed plan shows as it is.
fn rests_on_what_is_printed(cure: &Cure) -> bool {
    let is_plain = |value: &Value| value.scalar_text().is_some_and(|text| !text.contains(['\n', '{', '[', '*']));
    match cure {
        Cure::WriteLive { edits, .. } => {
            edits.iter().all(|edit| !edit.of_elements && edit.removed.iter().all(is_plain))
        }
        Cure::MoveValue { .. }
        | Cure::Rename { .. }
        | Cure::Ignore { .. }
        | Cure::MakeOnce(_)
        | Cure::DropOutput(_)
        | Cure::DropDependsOn(_)
        | Cure::Share { .. } => true,
        _ => false,
    }
}
