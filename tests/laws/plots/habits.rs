//! What healthy teams do. None of it deserves an alarm.

use fastrand::Rng;
use serde_json::{Value as Json, json};

use super::{DEV, Event, PROD, Script};
use crate::model::VALUE;
use crate::model::api::{Behaviour, Key};
use crate::model::config::Resource;
use crate::model::terraform::Outcome;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Habit {
    Deploys,
    Rollback,
    /// Changes by hand, three months apart, which the next apply reverts.
    Hotfixes,
    /// One incident, in which a value is changed by hand day after day while applies leave it alone.
    Incident,
    /// An edit, in the source or by hand, that all later applies are targeted around.
    UnappliedEdit,
    FailedApplies,
    Move,
    IgnoredDrift,
    /// Two accounts each have an object of one name and id. Each is changed by hand once, to the other's value.
    LikeNamed,
}

use Habit::*;

impl Habit {
    pub const ALL: [Self; 9] =
        [Deploys, Rollback, Hotfixes, Incident, UnappliedEdit, FailedApplies, Move, IgnoredDrift, LikeNamed];

    pub fn label(self) -> String {
        format!("acme_service.{}", format!("{self:?}").to_lowercase())
    }

    pub(super) fn practise(self, script: &mut Script) {
        let (values, written, day) = (script.values(), script.literal_or_variable(), script.some_day());
        let label = || self.label();
        let edit = |at: usize| Event::Edit(label(), written(values[at].clone()));
        let by_hand = |at: usize| Event::WriteOutside(label(), values[at].clone());
        let mut service = script.resource(&label()).with(VALUE, written(values[0].clone()));
        let events = match self {
            Deploys => {
                service.immutable = script.rng.bool();
                (1..=script.days).filter(|_| script.rng.u8(..4) > 0).map(|day| (day, edit(day))).collect()
            }
            Rollback => vec![(day, edit(1)), (day + 1, edit(0)), (day + 3, edit(script.rng.usize(1..=2)))],
            Hotfixes => (1 + day % 2..=script.days).step_by(3).map(|day| (day, by_hand(day))).collect(),
            Incident => {
                let mut events = vec![(day, Event::Treat(label(), Outcome::NotTargeted))];
                events.extend([(day, by_hand(1)), (day + 1, by_hand(2))]);
                events.push((day + 2, Event::Treat(label(), Outcome::Done)));
                events
            }
            UnappliedEdit => {
                let [before, after] = real_change(&mut script.rng);
                service = service.with(VALUE, written(before));
                let change = if script.rng.bool() {
                    Event::Edit(label(), written(after))
                } else {
                    Event::WriteOutside(label(), after)
                };
                vec![(day, change), (day, Event::Treat(label(), Outcome::NotTargeted))]
            }
            FailedApplies => vec![
                (day, edit(1)),
                (day, Event::Treat(label(), Outcome::Failed)),
                (day + script.rng.usize(1..4), Event::Treat(label(), Outcome::Done)),
            ],
            Move => vec![(script.some_day(), edit(1)), (day, Event::Move(label(), format!("module.app.{}", label())))],
            IgnoredDrift => {
                service.ignore_changes = Some(VALUE);
                (1..=script.days).map(|day| (day, by_hand(day))).collect()
            }
            LikeNamed => {
                service.behaviour = Behaviour::NamedByUser;
                let object = Key { account: 1, ..service.object.clone() };
                script.declare(PROD, Resource { object, ..service.clone() }.with(VALUE, written(values[1].clone())));
                let other_day = script.some_day();
                script.events.push((other_day, PROD, by_hand(0)));
                vec![(day, by_hand(1))]
            }
        };
        script.declare(DEV, service);
        for (day, event) in events {
            script.on(day, event);
        }
    }
}

/// Two values that do not mean the same, at any depth.
fn real_change(rng: &mut Rng) -> [Json; 2] {
    let pairs = [
        [json!(3), json!(700)],
        [json!("amber"), json!("birch")],
        [json!(true), json!(false)],
        [Json::Null, json!("cedar")],
    ];
    let (mut pair, shape) = (rng.choice(pairs).unwrap(), rng.u8(..5));
    rng.shuffle(&mut pair);
    pair.map(|value| match shape {
        0 => value,
        1 => json!({"Team": value}),
        2 => json!([{"port": 80}, {"port": 81, "to": value}]),
        3 => json!(["kept", value]),
        _ => json!(json!({"Statement": [{"Sid": "s", "Value": value}]}).to_string()),
    })
}
