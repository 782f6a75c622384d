//! Why a remedy gets no patch. Each reason is a clause that follows "because".

use crate::snapshot::{Name, path_text};

#[derive(Clone, Debug, thiserror::Error)]
pub enum Refusal {
    // What was asked for.
    #[error("no edit of the source does it")]
    Manual,
    #[error("it gives something up. `tfflap fix --unsafe` writes it")]
    NeedsUnsafe,
    #[error("{doubt}. `tfflap fix {}--verify` tries it", if *.is_allowed { "" } else { "--unsafe " })]
    NeedsPlan { doubt: Doubt, is_allowed: bool },
    #[error("the catalogue's patch does not fit its entry")]
    Catalogue,

    // The source is not what was planned.
    #[error("the source already has the edit")]
    AlreadyThere,
    #[error("the source gives no value for {}: the provider fills it in, or the source has been edited", path_text(.0))]
    NotGiven(Vec<Name>),
    #[error("the source does not give {} the value that the plan has. If you have edited it, plan again", path_text(.0))]
    Disagrees(Vec<Name>),
    #[error("{0} is not in the source as it was planned; if you have edited it, plan again")]
    NotInSource(String),
    #[error("there is no plan to check the source against")]
    NoPlan,
    #[error("the source has resources that the latest plan lacks, and they may own a part too; plan again")]
    NewBlocks,
    #[error("{0} is not UTF-8, or has changed since it was read")]
    FileChanged(String),

    // The text is not this patch's to change.
    #[error("{address} is in a downloaded module{call}. Use its inputs or the provider's settings")]
    DownloadedBlock { address: String, call: String },
    #[error("the value is written in a downloaded module")]
    DownloadedValue,
    #[error(
        "{0} is in a module outside --config, which others may call. If all of them are in view, give --config the \
         directory above both"
    )]
    Outside(String),
    #[error("{0} is a linked file, which other modules may share")]
    Linked(String),
    #[error("{0} is JSON, which is usually generated")]
    Json(String),
    #[error("an override file also declares {0}")]
    Overridden(String),
    #[error("a file of its module was not read, and may bear on {0}")]
    Unread(String),
    #[error("the module's callers give {}, so it is theirs to change, and no edit of the call does it", path_text(.0))]
    CallersGive(Vec<Name>),
    #[error("{0}; run `terraform fmt`")]
    Layout(&'static str),

    // It would reach too far.
    #[error("its block also declares {0}, which this patch is not for")]
    SharedBlock(String),
    #[error("the value also reaches {0}, which would change too")]
    SharedValue(String),
    #[error("{0} would no longer be valid")]
    Breaks(String),
    #[error("another workspace shares its root module, and would need the same change to its state")]
    UnseenWorkspace,
    #[error("something refers to {0}")]
    Referred(String),
    #[error("another finding's patch edits the same lines of {0}. Take one at a time with --finding")]
    Overlap(String),
    #[error("its block also declares {other}, which sets {}", path_text(.path))]
    SetByOther { other: String, path: Vec<Name> },
    #[error("another resource declares that key, and would no longer get it")]
    KeyInUse,

    // The value cannot be written.
    #[error("{} has a sensitive value or key, or one that is not known", path_text(.0))]
    Sensitive(Vec<Name>),
    #[error("it would write an id or ARN as a literal, and nothing in view has it to refer to")]
    HoldsAnId,
    #[error("the log shows a mask in the place of the value. Give tfflap the plan's JSON")]
    Masked,
    #[error("the patch of {0} would show a sensitive value or a control character; --write shows nothing")]
    WouldShow(String),
    #[error("the edit of {0} would not be valid HCL")]
    Invalid(String),
    #[error("{} is computed, or its value comes from outside the source", path_text(.0))]
    Computed(Vec<Name>),
    #[error("{} is the provider's to set", path_text(.0))]
    ProvidersOwn(Vec<Name>),
    #[error("{} is not written out in its own block", path_text(.0))]
    NotWrittenOut(Vec<Name>),
    #[error("there is no place in its block where {} can be added to", path_text(.0))]
    NoPlace(Vec<Name>),
    #[error("several elements of {} differ, and not in the same way", path_text(.0))]
    SeveralElements(Vec<Name>),
    #[error("the name {0} is taken")]
    NameTaken(String),
    #[error("no variable in view tells them apart, so each needs a name from you")]
    NothingDiffers,

    // What one kind of remedy needs.
    #[error("ignore_changes cannot name one element of {}, and would leave all the others unenforced", path_text(.0))]
    OneElement(Vec<Name>),
    #[error("{} is a set, in which ignore_changes cannot name one element", path_text(.0))]
    InASet(Vec<Name>),
    #[error("the plan does not show which {} block changes", path_text(.0))]
    WhichBlock(Vec<Name>),
    #[error("only a new object gets the setting, and this one may exist. Run this again once a plan creates it")]
    OnlyAtCreation,
    #[error("the provider block of {0} is not in the root module")]
    NoProviderBlock(String),
    #[error("terraform_data needs Terraform 1.4 or later, and an older one is in use or allowed")]
    TooOld,
    #[error("the call is in a provider's block or a Terragrunt file, which cannot wait for a resource")]
    CannotWait,
    #[error("the call is in a loop, and gives each element a value of its own")]
    InALoop,
    #[error("the depends_on is on a module call, and orders all that is in the module")]
    OrdersAModule,
    #[error(transparent)]
    Keys(#[from] Keys),
    #[error(transparent)]
    Move(#[from] Move),
    #[error(transparent)]
    Trial(#[from] Failure),
}

impl Refusal {
    /// The source may be cured already, so a lesser remedy would be a second patch.
    pub fn is_final(&self) -> bool {
        matches!(self, Refusal::AlreadyThere | Refusal::NotGiven(_))
    }
}

/// What only a plan could tell.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Doubt {
    #[error("a printed plan hides values that the patch depends on")]
    Printed,
    #[error("only a plan shows which fields of {} can be set", path_text(.0))]
    Fields(Vec<Name>),
    #[error("only a plan shows whether it may have another {} block", path_text(.0))]
    AnotherBlock(Vec<Name>),
    #[error("only a plan or the provider's schema shows whether {} takes an index", path_text(.0))]
    Index(Vec<Name>),
}

/// Why keys cannot leave a `for_each`.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Keys {
    #[error("it is not one pair of for_each keys; with count, the positions would shift")]
    NotAPair,
    #[error("something refers to {0}[…], and may need the key that would go")]
    Indexed(String),
    #[error("it is not known which of the two the last apply created; plan again")]
    WhichExists,
    #[error("its for_each is not a `for` expression written in place")]
    NotALoop,
    #[error("the key of its for_each is computed")]
    Computed,
}

/// Why inline blocks cannot become resources of their own.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Move {
    #[error("not all that is contested can be moved to resources of its own")]
    NotAll,
    #[error("the resource gives its entries as a list and not as blocks")]
    AsAList,
    #[error("something refers to its {0}, which would then hold the other entries too")]
    Read(Name),
    #[error("{0} may declare the same entry as an inline block, so it takes a choice between the two")]
    Twin(String),
    #[error("the resource's id is not known; plan again")]
    NoId,
    #[error("its inline blocks cannot be told apart in the plan, or have changed since")]
    Unpaired,
    #[error("an inline entry is not in place yet, so it cannot be imported; apply first")]
    NotLive,
    #[error("what its dynamic block is made from is not in the source")]
    NotKnown,
    #[error("the resource has count or for_each, and a dynamic block too")]
    TwoLoops,
    #[error("its dynamic block uses the position in a list, which would be no lasting key")]
    ByPosition,
    #[error("the elements of its dynamic block have no literals that tell them apart")]
    NoKeys,
    #[error("an inline block has an argument or a layout that cannot be carried over")]
    Unusual,
    #[error("an inline block has a list that is empty for now, which a resource of its own cannot have")]
    EmptyList,
    #[error("an inline block lists several {0}, or computes them; give each a block of its own")]
    Several(String),
    #[error("an import id would hold a sensitive or unknown value")]
    HiddenId,
}

/// What a plan of the patch has shown.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    #[error("the plan of {workspace} fails: {error}")]
    Rejected { workspace: String, error: String },
    #[error("the state of workspace {0} is empty, so a plan verifies nothing. Run this where its backend is set up")]
    EmptyState(String),
    #[error("a plan of it would {harm} {address} in {workspace}")]
    Harms { harm: &'static str, address: String, workspace: String },
    #[error("a plan of it does not declare {0}")]
    Missing(String),
    #[error("a plan of it no longer declares all of {} in {address}", path_text(.path))]
    Undeclared { address: String, path: Vec<Name> },
    #[error("a plan of it still changes {0} in the same way")]
    StillChanges(String),
}
