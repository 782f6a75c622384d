//! What is declared, and what people and other programs do on each day: a few healthy habits, and at most one fault.

pub mod faults;
pub mod habits;

use fastrand::Rng;
use serde_json::{Value as Json, json};

use crate::model::NAME;
use crate::model::api::{Behaviour, Key};
use crate::model::config::{Expression, Resource};
use crate::model::terraform::Outcome;
use faults::Fault;
use habits::Habit;

pub const WORKSPACES: [&str; 2] = ["dev", "prod"];
pub const DEV: usize = 0;
pub const PROD: usize = 1;
/// The label and address of a workspace's one output.
pub const OUTPUT: &str = "output.result";

/// Each names its resource by label.
#[derive(Clone, Debug)]
pub enum Event {
    Declare(Resource),
    DeclareOutput(Expression),
    Edit(String, Expression),
    Move(String, String),
    /// How applies treat the resource from now on.
    Treat(String, Outcome),
    WriteOutside(String, Json),
    DeleteOutside(String),
    /// Another pipeline applies the resource with its own value, and records nothing.
    ApplyElsewhere(String, Expression),
}

pub struct Script {
    pub seed: u64,
    pub rng: Rng,
    /// Day 0 declares and applies everything. Each later day has its events, and then a run in each workspace.
    pub days: usize,
    /// Calendar days from one of those to the next.
    pub pace: i64,
    pub fault: Option<Fault>,
    pub habits: Vec<Habit>,
    /// The labels of the resources that cause the fault, and of those that only suffer from it.
    pub culprits: Vec<String>,
    pub victims: Vec<String>,
    /// Day, workspace and event.
    pub events: Vec<(usize, usize, Event)>,
}

impl Script {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let fault = rng.choice(Fault::ALL).filter(|_| rng.u8(..3) > 0);
        let mut habits = Habit::ALL.to_vec();
        rng.shuffle(&mut habits);
        habits.truncate(if fault.is_some() { rng.usize(0..=1) } else { rng.usize(1..=2) });
        let pace = if habits.contains(&Habit::Hotfixes) { 30 } else { rng.choice([1, 1, 7]).unwrap() };
        let (days, culprits, victims, events) = (rng.usize(6..=8), Vec::new(), Vec::new(), Vec::new());
        let mut script = Self { seed, rng, days, pace, fault, habits: habits.clone(), culprits, victims, events };
        if let Some(fault) = fault {
            fault.plant(&mut script);
        }
        for habit in habits {
            habit.practise(&mut script);
        }
        script
    }

    /// All histories share their addresses and values, as the workspaces of one company do, but no object.
    fn resource(&self, address: &str) -> Resource {
        let name = format!("{}-{}", address.rsplit('.').next().unwrap(), self.seed);
        Resource {
            label: address.to_owned(),
            address: address.to_owned(),
            arguments: [(NAME, Expression::Literal(json!(name)))].into(),
            object: Key { account: 0, name },
            behaviour: Behaviour::Faithful,
            ignore_changes: None,
            immutable: false,
        }
    }

    /// Returns the resource's label.
    fn declare(&mut self, workspace: usize, resource: Resource) -> String {
        let label = resource.label.clone();
        self.events.push((0, workspace, Event::Declare(resource)));
        label
    }

    fn on(&mut self, day: usize, event: Event) {
        self.events.push((day, DEV, event));
    }

    fn some_day(&mut self) -> usize {
        self.rng.usize(1..self.days)
    }

    /// Values of one kind, no two of which mean the same.
    fn values(&mut self) -> Vec<Json> {
        let kind = self.rng.u8(..4);
        let words = ["amber", "birch", "cedar", "delta", "ember", "fjord", "grove", "heath", "inlet", "jetty"];
        let value = |(at, word): (usize, &str)| match kind {
            0 => json!(at + 2),
            1 => json!(format!("1.{at}.0")),
            2 => json!({"Team": "core", "Stage": word}),
            _ => json!(word),
        };
        let mut values: Vec<Json> = words.into_iter().enumerate().map(value).collect();
        self.rng.shuffle(&mut values);
        values
    }

    /// A value comes from the source or from a variable.
    fn literal_or_variable(&mut self) -> fn(Json) -> Expression {
        if self.rng.bool() { Expression::Literal } else { Expression::Variable }
    }
}
