//! What can be done about a problem.

use crate::catalog::FixedDiff;
use crate::compare::Edit;
use crate::diagnosis::attribute::Role;
use crate::diagnosis::fleet::InstanceId;
use crate::diagnosis::terms::vocabulary;
use crate::snapshot::configuration::Place;
use crate::snapshot::{Name, Path, Value};

vocabulary! {
    /// What it takes to follow a remedy.
    Safety {
        /// Nothing changes but the diff. `fix` writes it.
        Safe = "safe",
        /// It gives something up, and says what. `fix --unsafe` writes it.
        Unsafe = "unsafe",
        /// No edit of the source does it, or the edit would change who has access.
        Manual = "manual",
    }
}

#[derive(Clone, Debug)]
pub struct Remedy {
    pub cure: Cure,
    pub effect: Effect,
}

/// What a remedy changes beside the diff. There is no default: whoever offers one must say.
#[derive(Clone, Debug)]
pub enum Effect {
    Nothing(Harmless),
    GivesUp(Loss),
    Manual,
}

/// All that is safe.
#[derive(Clone, Copy, Debug)]
pub enum Harmless {
    /// Another spelling of a value that means the same.
    Respelling,
    /// A declaration moves, whole.
    Move,
    ExactDuplicateForgotten,
    /// An owner leaves alone what another resource in view declares.
    LeavesRivalAlone,
    /// A tag, label or annotation that nothing declares is ignored.
    UndeclaredTagIgnored,
}

#[derive(Clone, Debug)]
pub enum Loss {
    /// The live side of each edit takes the place of the declared one.
    DeclaredValues(Vec<Edit>),
    /// These keys come only from this setting of the provider.
    LeftToProvider(Vec<Edit>, Name),
    /// No apply undoes these changes any more.
    Enforcement(Vec<Edit>),
    /// These attributes keep the value that they get next.
    Freshness(Vec<(Name, Role)>),
    /// These resources no longer manage their part, or these attributes of it.
    Ownership {
        of: Vec<InstanceId>,
        attributes: Vec<Name>,
    },
    /// These resources leave the object that others may know them by.
    SharedObject {
        of: Vec<InstanceId>,
        argument: Name,
    },
    /// Variables no longer reach these values.
    Inputs(Vec<Edit>),
    Ordering(InstanceId),
    Output(InstanceId),
    /// What the catalogue says of this switch.
    Documented(InCatalog),
}

/// A position in the catalogue's list of that kind.
pub type InCatalog = usize;

#[derive(Clone, Debug)]
pub enum Cure {
    /// The owner's inline entries become resources of their own, and are imported.
    MoveOut {
        owner: InstanceId,
        attributes: Vec<Name>,
        patch: InCatalog,
    },
    /// The keeper also declares what the others did, and they are forgotten without being destroyed.
    Absorb {
        keeper: InstanceId,
        others: Vec<InstanceId>,
        additions: Vec<Addition>,
    },
    /// The others get objects of their own, under another value of this argument.
    Rename {
        keeper: InstanceId,
        others: Vec<InstanceId>,
        argument: Name,
    },
    /// The duplicate keys leave a `for_each`.
    DropKeys {
        entry: InCatalog,
    },
    /// A flag on every root that lets them share.
    Share {
        patch: InCatalog,
        entry: InCatalog,
    },
    /// The provider's own switch.
    Switch {
        cure: InCatalog,
        instances: Vec<InstanceId>,
    },
    /// The source says what is live, where each value is written. With `in_place` it does so in the argument itself,
    /// which then no longer follows what it referred to.
    WriteLive {
        instance: InstanceId,
        edits: Vec<Edit>,
        in_place: bool,
    },
    /// What is written under one name goes under the name beside it, where the API reports it.
    MoveValue {
        instance: InstanceId,
        from: Edit,
        to: Name,
    },
    /// The argument keeps the value that the latest plan wants, whatever the inputs say.
    Pin(Vec<(InstanceId, Edit)>),
    /// Each of these calls, in the configuration of its instance, is made once by a resource that keeps the result.
    MakeOnce(Vec<(InstanceId, Place)>),
    DropDependsOn(InstanceId),
    DropOutput(InstanceId),
    /// `ignore_changes`. `restored` have lost what they declare without noticing, and must be written again.
    Ignore {
        changes: Vec<(InstanceId, Edit)>,
        restored: Vec<InstanceId>,
    },
    /// The provider ignores these keys on every resource.
    IgnoreInProvider {
        instance: InstanceId,
        setting: InCatalog,
        keys: Vec<Name>,
    },
    Manual(Manual),
}

/// What one resource is to declare beside its own.
#[derive(Clone, Debug)]
pub struct Addition {
    /// It leads on into a JSON document.
    pub path: Path,
    pub values: Vec<Value>,
    /// The values are elements of a list, and not the one value at the path.
    pub are_elements: bool,
}

#[derive(Clone, Debug)]
pub enum Manual {
    /// What the catalogue says, with this instance as the owner.
    Documented {
        owner: InstanceId,
        fix: String,
    },
    /// What the catalogue says to do about this edit.
    Known {
        fix: String,
        edit: Edit,
    },
    Upgrade(Upgrade),
    /// The step that would tell the causes apart.
    FindOut,
    /// A resource of one of these types that is not in view.
    FindRival(Vec<String>),
    /// This data source reads what the workspace itself writes.
    DropLookup(InstanceId),
    DeclareInOnePlace,
    MoveOutOfModule(InstanceId),
    StopWriter {
        opens_access: bool,
    },
    /// Adopting what is live, or merging, would change who has access.
    ReviewAccess,
    StopDeleter,
    OnePipeline(Vec<String>),
    OneLineEnding,
    WriteAsReturned,
    UseWriteOnly,
    KeepTokenOutOfState,
    PassValueIn,
    TriggerOnInputs,
    MarkAlike,
    ShowValues,
    MendProvisioner,
    NarrowTrigger,
    TryAnotherVersion,
    KeepPlans,
    CreateAgain,
    UndoOrAdopt,
    ReadTheError,
    ApplyOrWithdraw,
}

impl Remedy {
    pub fn safe(why: Harmless, cure: Cure) -> Self {
        Self { cure, effect: Effect::Nothing(why) }
    }

    pub fn giving_up(loss: Loss, cure: Cure) -> Self {
        Self { cure, effect: Effect::GivesUp(loss) }
    }

    pub fn manual(manual: Manual) -> Self {
        Self { cure: Cure::Manual(manual), effect: Effect::Manual }
    }

    pub fn safety(&self) -> Safety {
        match self.effect {
            Effect::Nothing(_) => Safety::Safe,
            Effect::GivesUp(_) => Safety::Unsafe,
            Effect::Manual => Safety::Manual,
        }
    }
}

impl Cure {
    /// As `fix --remedy` and the JSON report call it.
    pub fn name(&self) -> &'static str {
        match self {
            Cure::MoveOut { .. } => "move-out",
            Cure::Absorb { additions, .. } if additions.is_empty() => "forget",
            Cure::Absorb { .. } => "merge",
            Cure::Rename { .. } => "rename",
            Cure::DropKeys { .. } => "drop-keys",
            Cure::Share { .. } | Cure::Switch { .. } => "switch",
            Cure::WriteLive { in_place: false, .. } | Cure::MoveValue { .. } => "write-live",
            Cure::WriteLive { .. } => "override",
            Cure::Pin(_) => "pin",
            Cure::MakeOnce(_) => "make-once",
            Cure::DropDependsOn(_) => "drop-depends-on",
            Cure::DropOutput(_) => "drop-output",
            Cure::Ignore { .. } => "ignore",
            Cure::IgnoreInProvider { .. } => "ignore-in-provider",
            Cure::Manual(Manual::Upgrade(_)) => "upgrade",
            Cure::Manual(_) => "manual",
        }
    }

    /// The side that it chooses, if it chooses one.
    pub fn keeper(&self) -> Option<InstanceId> {
        match self {
            Cure::Absorb { keeper, .. } | Cure::Rename { keeper, .. } => Some(*keeper),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Upgrade {
    pub provider: String,
    pub fix: FixedDiff,
    /// From the lock file, a log or the store.
    pub in_use: Option<String>,
    /// The lock file's constraints, and whether they allow the fixed version.
    pub constraint: Option<(String, bool)>,
}
