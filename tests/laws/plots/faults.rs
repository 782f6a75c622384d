//! The causes that are planted. None is ever mended.

use serde_json::{Value as Json, json};

use super::{DEV, Event, OUTPUT, PROD, Script};
use crate::model::api::Behaviour;
use crate::model::config::{Expression, Resource};
use crate::model::{ID, MEMBERS, PARENT, REVISION, VALUE};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    SharedOwnership,
    SharedAcrossWorkspaces,
    SilentRevocation,
    DuplicateOwner,
    Normalization,
    DroppedAndReadBack,
    DroppedUntilRefresh,
    TimeOfWrite,
    ImpureCascade,
    AlternatingInput,
    UnseenPipeline,
    OutsideWriter,
    OutsideDeleter,
    RestlessOutput,
}

use Fault::*;

impl Fault {
    pub const ALL: [Self; 14] = [
        SharedOwnership,
        SharedAcrossWorkspaces,
        SilentRevocation,
        DuplicateOwner,
        Normalization,
        DroppedAndReadBack,
        DroppedUntilRefresh,
        TimeOfWrite,
        ImpureCascade,
        AlternatingInput,
        UnseenPipeline,
        OutsideWriter,
        OutsideDeleter,
        RestlessOutput,
    ];

    /// The report's words that are true of it.
    pub fn causes(self) -> &'static [&'static str] {
        match self {
            SharedOwnership | SharedAcrossWorkspaces | SilentRevocation => &["shared-ownership"],
            DuplicateOwner => &["duplicate-owner"],
            Normalization => &["normalization"],
            DroppedAndReadBack | DroppedUntilRefresh | TimeOfWrite => &["not-persisted"],
            ImpureCascade => &["impure-value"],
            AlternatingInput => &["alternating-input"],
            UnseenPipeline => &["alternating-input", "external-writer"],
            OutsideWriter | OutsideDeleter => &["external-writer"],
            RestlessOutput => &["impure-value", "external-writer"],
        }
    }

    pub(super) fn plant(self, script: &mut Script) {
        let values = script.values();
        let thing = script.resource("acme_thing.faulty").set(VALUE, values[0].clone());
        let label = thing.label.clone();
        script.culprits.push(label.clone());
        let read_back = script.rng.bool();
        let thing = match self {
            SharedOwnership | SharedAcrossWorkspaces | SilentRevocation => return self.share_members(script),
            RestlessOutput if script.rng.bool() => {
                script.culprits = vec![OUTPUT.to_owned()];
                script.on(0, Event::DeclareOutput(Expression::Impure));
                thing
            }
            RestlessOutput => {
                script.culprits.push(OUTPUT.to_owned());
                script.on(0, Event::DeclareOutput(Expression::Reference(label, REVISION)));
                thing.behaving(Behaviour::Ticks)
            }
            DuplicateOwner => {
                let thing = thing.behaving(Behaviour::NamedByUser);
                let address = "acme_thing.again".to_owned();
                let again = Resource { label: address.clone(), address, ..thing.clone() }.set(VALUE, values[1].clone());
                let again = script.declare(DEV, again);
                script.culprits.push(again);
                thing
            }
            Normalization => {
                let spellings = [
                    (r#"{"b": 1, "a": [2]}"#, r#"{"a":[2],"b":1}"#),
                    ("db.example.com", "db.example.com."),
                    ("Standard", "STANDARD"),
                    ("echo ready\n", "echo ready"),
                ];
                let (written, kept) = script.rng.choice(spellings).unwrap();
                thing.set(VALUE, written).behaving(Behaviour::Keeps { value: json!(kept), read_back })
            }
            DroppedAndReadBack | DroppedUntilRefresh => {
                let value = if script.rng.bool() { Json::Null } else { values[1].clone() };
                thing.behaving(Behaviour::Keeps { value, read_back: self == DroppedAndReadBack })
            }
            TimeOfWrite => thing.set(VALUE, "2020-03-01T08:00:00Z").behaving(Behaviour::KeepsTimeOfWrite { read_back }),
            ImpureCascade => return cascade(script, thing),
            AlternatingInput => {
                for day in 1..=script.days {
                    script.on(day, Event::Edit(label.clone(), Expression::Variable(values[day % 2].clone())));
                }
                thing.with(VALUE, Expression::Variable(values[0].clone()))
            }
            UnseenPipeline => {
                most_days(script, |_| Event::ApplyElsewhere(label.clone(), Expression::Variable(values[1].clone())));
                thing.with(VALUE, Expression::Variable(values[0].clone()))
            }
            OutsideWriter => {
                let varies = script.rng.bool();
                most_days(script, |day| {
                    Event::WriteOutside(label.clone(), values[if varies { day } else { 1 }].clone())
                });
                thing
            }
            OutsideDeleter => {
                most_days(script, |_| Event::DeleteOutside(label.clone()));
                thing
            }
        };
        script.declare(DEV, thing);
    }

    /// A group lists its members, and a membership adds one more.
    fn share_members(self, script: &mut Script) {
        let group = script.resource("acme_group.team").set(MEMBERS, json!(["alice", "bob"]));
        let group = group.behaving(Behaviour::NamedByUser);
        let (workspace, parent) = match self {
            SharedAcrossWorkspaces => (PROD, Expression::Literal(json!(group.object.name))),
            _ => (DEV, Expression::Reference(group.label.clone(), ID)),
        };
        let membership = Resource {
            object: group.object.clone(),
            behaviour: Behaviour::Membership { blind: self == SilentRevocation },
            arguments: [(PARENT, parent), (VALUE, Expression::Literal(json!("carol")))].into(),
            ..script.resource("acme_group_member.extra")
        };
        script.culprits = vec![script.declare(DEV, group), membership.label.clone()];
        let day = script.rng.usize(0..3);
        script.events.push((day, workspace, Event::Declare(membership)));
    }
}

/// Each apply replaces `root`, and so changes a chain of resources.
fn cascade(script: &mut Script, root: Resource) {
    let root = script.declare(DEV, Resource { immutable: true, ..root.with(VALUE, Expression::Impure) });
    let mut upstream = Expression::Reference(root, ID);
    for address in ["acme_link.near", "acme_link.far"].into_iter().take(script.rng.usize(1..=2)) {
        let label = script.declare(DEV, script.resource(address).with(VALUE, upstream));
        upstream = Expression::Reference(label.clone(), VALUE);
        script.victims.push(label);
    }
}

fn most_days(script: &mut Script, event: impl Fn(usize) -> Event) {
    for day in 1..=script.days {
        if script.rng.u8(..8) > 0 {
            script.on(day, event(day));
        }
    }
}
