//! What the surviving files prove, worked out from the model and not from tfflap.

use crate::history::{History, Run};
use crate::model::terraform::{Action, Change, Outcome};
use crate::model::{ID, Object, VALUE};
use crate::plots::habits::Habit;
use crate::plots::{DEV, OUTPUT, PROD, WORKSPACES};

/// One resource, or the output, in one plan that was kept.
pub struct Sighting<'a> {
    pub run: &'a Run,
    /// `None` for the output.
    pub change: Option<&'a Change>,
    pub planned: bool,
    /// The change was applied, and the files prove it.
    pub known_applied: bool,
}

/// Workspace by workspace, oldest first.
pub fn sightings<'a>(history: &'a History, label: &str) -> Vec<Sighting<'a>> {
    let runs: Vec<_> = (0..WORKSPACES.len()).flat_map(|workspace| history.plans(workspace)).collect();
    let next = |at: usize| runs.get(at + 1).copied().filter(|next| next.workspace == runs[at].workspace);
    let sight = |(at, run): (usize, &&'a Run)| match label {
        OUTPUT => sight_output(run, next(at)),
        _ => sight_resource(run, next(at), label),
    };
    runs.iter().enumerate().filter_map(sight).collect()
}

fn sight_resource<'a>(run: &'a Run, next: Option<&Run>, label: &str) -> Option<Sighting<'a>> {
    let (at, change) = run.plan.changes.iter().enumerate().find(|(_, change)| change.resource.label == label)?;
    let next = next.and_then(|next| next.plan.changes.iter().find(|change| change.resource.label == label));
    let planned = change.action != Action::Keep;
    let apply = run.apply.as_ref().filter(|apply| planned && apply.outcomes[at] == Outcome::Done);
    let known_applied = apply.is_some_and(|apply| {
        let in_state = apply.state_kept.then(|| &apply.state.resources[label].1);
        let mut stored_later = in_state.into_iter().chain(next.and_then(|next| next.stored.as_ref()));
        apply.log_kept || stored_later.any(|after| left_a_trace(change, after))
    });
    Some(Sighting { run, change: Some(change), planned, known_applied })
}

/// The object appeared or has a new id, or the stored value moved to the wanted one.
fn left_a_trace(change: &Change, after: &Object) -> bool {
    let Some(before) = &change.stored else { return true };
    let moved = before.get(VALUE) != after.get(VALUE) && after.get(VALUE) == change.wanted.get(VALUE);
    before[ID] != after[ID] || moved
}

fn sight_output<'a>(run: &'a Run, next: Option<&Run>) -> Option<Sighting<'a>> {
    let output = run.plan.output.as_ref()?;
    // A log has no line for an output's change, and a targeted apply leaves it out. So only the stored value tells.
    let moved = next.and_then(|next| next.plan.output.as_ref()).is_some_and(|next| next.stored != output.stored);
    Some(Sighting { run, change: None, planned: output.changes(), known_applied: run.apply.is_some() && moved })
}

/// How often a change is planned again after a known apply, since what is wanted last moved.
pub fn returns(sightings: &[Sighting]) -> usize {
    let arguments = |sighting: &Sighting| sighting.change.map(|change| change.resource.arguments.clone());
    let action = |sighting: &Sighting| sighting.change.map(|change| change.action);
    let unedited = sightings.chunk_by(|a, b| arguments(a) == arguments(b)).next_back().unwrap_or_default();
    let planned: Vec<_> = unedited.iter().filter(|sighting| sighting.planned).collect();
    planned.windows(2).filter(|pair| pair[0].known_applied && action(pair[0]) == action(pair[1])).count()
}

/// How often in a row, up to the last, what is wanted goes back to what a known apply had replaced. A value that
/// rests for more than a week cannot be told from people's intent, as for a sale.
pub fn reversals(sightings: &[Sighting]) -> usize {
    let planned: Vec<_> = sightings.iter().filter(|sighting| sighting.planned).collect();
    let is_reversed = |pair: &&[&Sighting]| {
        let (Some(first), Some(then)) = (pair[0].change, pair[1].change) else { return false };
        pair[0].known_applied
            && (pair[1].run.time - pair[0].run.time).num_days() <= 7
            && first.live.as_ref().is_some_and(|live| live.get(VALUE) == then.wanted.get(VALUE))
    };
    planned.windows(2).rev().take_while(is_reversed).count()
}

/// Why the files of a healthy habit are also those of a fault, if they are.
pub fn passes_for_a_fault(history: &History, habit: Habit) -> Option<&'static str> {
    let seen = sightings(history, &habit.label());
    let changes: Vec<_> = seen.iter().filter_map(|sighting| sighting.change).collect();
    let is_update = |change: &Change| change.action == Action::Update;
    let rests =
        |workspace, day| seen.iter().any(|it| (it.run.workspace, it.run.day) == (workspace, day) && !it.planned);
    match habit {
        // So would a writer look that undoes each apply.
        Habit::Hotfixes => {
            let differ = |pair: &[&Change]| is_update(pair[0]) && is_update(pair[1]) && pair[0].live != pair[1].live;
            changes.windows(2).any(differ).then_some("no plan shows the calm between two hotfixes")
        }
        // So would two owners of one object.
        Habit::LikeNamed => {
            let rest_apart = |day| rests(DEV, day) && rests(PROD, day) && rests(DEV, day + 1);
            (!(0..history.script.days).any(rest_apart))
                .then_some("no plans show the like-named objects at rest together")
        }
        // So would an API that drops the value, or part of it.
        Habit::UnappliedEdit => {
            let [made, next, ..] = changes[..] else { return None };
            (made.action == Action::Create && next.stored != next.live)
                .then_some("an edit by hand follows the creation at once")
        }
        _ => None,
    }
}
