//! Plays a script, and decides which of its files survive.

use std::collections::BTreeMap;
use std::fmt;

use chrono::{DateTime, TimeDelta, Utc};

use crate::model::VALUE;
use crate::model::api::Api;
use crate::model::terraform::{Action, Outcome, Plan, State, Workspace};
use crate::plots::{Event, Script, WORKSPACES};

const START: DateTime<Utc> = DateTime::from_timestamp(1_704_067_200, 0).unwrap();

#[derive(Clone)]
pub struct Run {
    pub day: usize,
    pub workspace: usize,
    pub time: DateTime<Utc>,
    pub plan: Plan,
    pub apply: Option<Apply>,
    pub plan_kept: bool,
}

#[derive(Clone)]
pub struct Apply {
    /// One for each change of the plan.
    pub outcomes: Vec<Outcome>,
    pub state: State,
    /// What a plan would have said that evening, before anything else happened.
    pub plan_after: Plan,
    pub log_kept: bool,
    pub state_kept: bool,
}

pub struct History {
    pub script: Script,
    pub runs: Vec<Run>,
}

impl History {
    pub fn play(seed: u64) -> Self {
        let mut script = Script::new(seed);
        let mut rng = script.rng.fork();
        let mut one_of = |shares: &[f32]| *rng.choice(shares).unwrap();
        let (applied, logged) = (one_of(&[1.0, 1.0, 0.7]), one_of(&[1.0, 1.0, 1.0, 0.6, 0.0]));
        let (states_kept, lost) = (one_of(&[0.0, 0.0, 0.0, 0.7]), one_of(&[0.0, 0.0, 0.15]));
        let recorded_from = rng.usize(0..=1);
        let mut world = World { api: Api::new(rng.fork()), workspaces: Default::default(), treated: BTreeMap::new() };
        let mut runs = Vec::new();
        for day in 0..=script.days {
            let morning = START + TimeDelta::days(day as i64 * script.pace);
            world.api.now = morning;
            for (_, workspace, event) in script.events.iter().filter(|event| event.0 == day) {
                world.undergo(*workspace, event);
            }
            for (at, workspace) in world.workspaces.iter_mut().enumerate() {
                if workspace.config.resources.is_empty() {
                    continue;
                }
                let time = morning + TimeDelta::hours(6 + 2 * at as i64);
                world.api.now = time;
                let plan = workspace.plan(&world.api);
                let seen = day >= recorded_from && rng.f32() >= lost / 2.0;
                let apply = (day == 0 || !plan.is_empty() && rng.f32() < applied).then(|| {
                    let outcome = |label| world.treated.get(label).copied().unwrap_or(Outcome::Done);
                    let outcomes: Vec<_> = plan.changes.iter().map(|change| outcome(&change.resource.label)).collect();
                    world.api.now += TimeDelta::minutes(1);
                    workspace.apply(&plan, &outcomes, &mut world.api);
                    world.api.now += TimeDelta::hours(12);
                    Apply {
                        outcomes,
                        state: workspace.state.clone(),
                        plan_after: workspace.plan(&world.api),
                        log_kept: seen && rng.f32() < logged * (1.0 - lost),
                        state_kept: seen && rng.f32() < states_kept,
                    }
                });
                runs.push(Run { day, workspace: at, time, plan, apply, plan_kept: seen && rng.f32() >= lost / 2.0 });
            }
        }
        Self { script, runs }
    }

    /// The runs of a workspace whose plans were kept.
    pub fn plans(&self, workspace: usize) -> impl Iterator<Item = &Run> {
        self.runs.iter().filter(move |run| run.workspace == workspace && run.plan_kept)
    }
}

struct World {
    api: Api,
    workspaces: [Workspace; 2],
    treated: BTreeMap<String, Outcome>,
}

impl World {
    fn undergo(&mut self, workspace: usize, event: &Event) {
        let (workspace, api) = (&mut self.workspaces[workspace], &mut self.api);
        let config = &mut workspace.config;
        match event.clone() {
            Event::Declare(resource) => config.resources.push(resource),
            Event::DeclareOutput(expression) => config.output = Some(expression),
            Event::Edit(label, expression) => config.resource(&label).arguments.extend([(VALUE, expression)]),
            Event::Move(label, address) => config.resource(&label).address = address,
            Event::Treat(label, outcome) => self.treated.extend([(label, outcome)]),
            Event::WriteOutside(label, value) => api.overwrite(&config.resource(&label).object, value),
            Event::DeleteOutside(label) => api.delete(&config.resource(&label).object),
            Event::ApplyElsewhere(label, expression) => {
                let ours = config.clone();
                config.resources.retain(|resource| resource.label == label);
                config.resource(&label).arguments.insert(VALUE, expression);
                workspace.apply(&workspace.plan(api), &[Outcome::Done], api);
                workspace.config = ours;
            }
        }
    }
}

/// The story, a line for each run.
impl fmt::Display for History {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Script { seed, fault, habits, pace, .. } = &self.script;
        writeln!(out, "seed {seed}: fault {fault:?}, habits {habits:?}, a run every {pace} days")?;
        for run in &self.runs {
            let (log, state) = run.apply.as_ref().map_or((false, false), |apply| (apply.log_kept, apply.state_kept));
            let files = [(run.plan_kept, "plan"), (log, "log"), (state, "state")];
            let kept: Vec<_> = files.into_iter().filter_map(|(kept, name)| kept.then_some(name)).collect();
            write!(out, "  {} {:4} {:16}", run.day, WORKSPACES[run.workspace], kept.join("+"))?;
            for (at, change) in run.plan.changes.iter().enumerate().filter(|(_, it)| it.action != Action::Keep) {
                let [stored, live, wanted] =
                    [change.stored.as_ref(), change.live.as_ref(), Some(&change.wanted)].map(|object| {
                        let value = object.and_then(|it| it.get(VALUE).or(it.get(crate::model::MEMBERS)));
                        value.map_or("-".to_owned(), ToString::to_string)
                    });
                let outcome =
                    run.apply.as_ref().map_or("not applied".to_owned(), |it| format!("{:?}", it.outcomes[at]));
                let (action, address) = (change.action, &change.resource.address);
                write!(out, " {action:?} {address} (stored {stored}, live {live}, wanted {wanted}): {outcome};")?;
            }
            if run.plan.output.as_ref().is_some_and(|output| output.changes()) {
                write!(out, " the output changes: {}", if run.apply.is_some() { "applied" } else { "not applied" })?;
            }
            writeln!(out)?;
        }
        Ok(())
    }
}
