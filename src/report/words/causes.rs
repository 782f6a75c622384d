//! What to say of the causes that are left open or ruled out.

use crate::diagnosis::facts::Clue;
use crate::diagnosis::terms::Cause;
use crate::report::finding::{OtherCause, RuledOut};

pub fn other(cause: Cause) -> OtherCause {
    let tell = match cause {
        Cause::ExternalWriter => {
            "Something outside Terraform may write it after each apply. The service's audit log would show that."
        }
        Cause::AlternatingInput => {
            "Another pipeline may apply another value in between. The state right after an apply would show that."
        }
        Cause::Normalization => {
            "The API may keep it in another form. Look at the object in the service right after an apply."
        }
        Cause::SharedOwnership | Cause::DuplicateOwner => {
            "Another resource may write it. A plan as JSON would show one in this workspace."
        }
        Cause::ImpureValue => {
            "The configuration may give it a new value each time. Two plans in a row would then want different values."
        }
        Cause::ProviderBug => "The provider may be at fault. Another version of it would then plan differently.",
        Cause::NotPersisted | Cause::Unknown => {
            "The API may never keep it. A plan made right after an apply would then have the change already."
        }
    };
    OtherCause { cause, tell: tell.to_owned() }
}

pub fn ruled_out(cause: Cause, clue: Clue) -> RuledOut {
    let what = match cause {
        Cause::SharedOwnership | Cause::DuplicateOwner => "A conflicting resource",
        Cause::Normalization => "Normalization",
        Cause::NotPersisted => "An API that drops it",
        Cause::ImpureValue => "An impure value",
        Cause::AlternatingInput => "Another pipeline",
        Cause::ExternalWriter => "An outside writer",
        Cause::ProviderBug | Cause::Unknown => "A provider bug",
    };
    let why = match (clue, cause) {
        (Clue::RivalInView, _) => "no resource in the workspaces given declares what the plan removes",
        (Clue::OverwrittenInState, Cause::AlternatingInput) => "the state never changes between these runs",
        (Clue::OverwrittenInState, _) => "the state held the desired value until another apply changed it",
        (Clue::MeansTheSame, Cause::Normalization) => "the two sides are not forms of one value",
        (Clue::MeansTheSame | Clue::IsAnotherAttribute, _) => "the two sides mean the same",
        (Clue::ReadsBackMasked, _) => "the API returns a mask",
        (Clue::NoValueDiffers, _) => "no value differs",
        (Clue::DesiredIsNew, _) => "the desired value is the same in each plan",
        (Clue::OnlyComputedChanges, _) => "only what the provider computes changes",
        _ => "the object exists only in the state",
    };
    RuledOut { cause, because: format!("{what}: {why}.") }
}
