//! Why a file cannot be used, and what to do instead. No message quotes the file's content.

use serde_json::error::Category;

const MAKE_PLAN: &str = "`terraform plan -out=plan.bin && terraform show -json plan.bin > plan.json`";

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("cannot be read: {0}")]
    Io(#[from] std::io::Error),
    #[error("is not a Terraform plan, state or apply log. Make a plan with {MAKE_PLAN}")]
    Unrelated,
    #[error("holds no plan, state or apply log. Make a plan with {MAKE_PLAN}")]
    NoSnapshots,
    #[error("is empty, so the command that wrote it probably failed. Make it again with {MAKE_PLAN}")]
    Empty,
    #[error("is truncated: the JSON stops before its end. Make it again with {MAKE_PLAN}")]
    Truncated,
    #[error("is truncated or damaged, and cannot be decompressed. Copy it again, or make it again with {MAKE_PLAN}")]
    Compression,
    #[error("is damaged: the JSON is invalid at line {line}, column {column}. Make it again with {MAKE_PLAN}")]
    Damaged { line: usize, column: usize },
    #[error("has {0} that is not in the form Terraform writes. Make it again with {MAKE_PLAN}")]
    Malformed(&'static str),
    #[error(
        "nests 128 or more levels deep, which is past the limit. If Terraform did not write it, make it with \
         {MAKE_PLAN}"
    )]
    TooDeep,
    #[error("is larger than {} GiB (after decompression), which is past the limit. Give each run a file, \
         and remove any indentation with `jq -c . FILE`", super::limits::MOST_BYTES >> 30)]
    TooLarge,
    #[error(
        "holds more than {} million values, or more than {} million in one resource or outside all resources, which is \
         past the limit. Give each run a file, or split the workspace",
        super::limits::MOST_VALUES / 1_000_000,
        super::limits::MOST_VALUES_IN_A_PART / 1_000_000
    )]
    TooManyValues,
    #[error(
        "prints a plan of more than 4 million lines, 256 MiB or a million resources, or mixes more than 10,000 units, \
         which is past the limit. Split the workspace, or give each unit a log"
    )]
    PrintedTooLarge,
    #[error(
        "is an apply log whose line {0} is broken, so what that line said of a resource is lost. Copy the log again, \
         or delete the line. Keep other output out of it: `terraform apply -json plan.bin > apply.jsonl`"
    )]
    BrokenLine(usize),
    #[error(
        "is a provider schema that is truncated or damaged. Make it again with `terraform providers schema -json > \
         schema.json`"
    )]
    BrokenSchema,
    #[error("is a binary plan. Convert it with `terraform show -json FILE > plan.json`")]
    BinaryPlan,
    #[error("is a binary plan. Convert it with `terraform show -json FILE > plan.json`. {0}")]
    NotShown(String),
    #[error(
        "is only a bookmark for a plan in HCP Terraform. Fetch the plan with `terraform show -json FILE > plan.json`"
    )]
    RemotePlan,
    #[error(
        "holds a printed plan behind line prefixes that tfflap does not know. Take them off, or make a JSON plan with \
         {MAKE_PLAN}"
    )]
    PlanText,
    #[error("is the log of `plan -json`, which holds no values. Make a JSON plan with {MAKE_PLAN}")]
    PlanLog,
    #[error(
        "is encrypted by OpenTofu. With the key configured, run `tofu show -json > state.json` (add the file's name \
         for a plan)"
    )]
    Encrypted,
    #[error(
        "is a version {0} state, and only version 4 (Terraform 0.12 onward) can be read. With a Terraform that can \
         open it, run `terraform show -json > state.json`"
    )]
    StateVersion(u64),
    #[error("has a format version that this tfflap does not know (2 or later). Upgrade tfflap")]
    FutureFormat,
    #[error(
        "holds {0} documents concatenated, which seem to be of different workspaces. Give each workspace a directory, \
         as `terragrunt run --all --json-out-dir DIR -- plan` does, and each run a file"
    )]
    Concatenated(usize),
}

impl From<serde_json::Error> for Fault {
    /// serde_json's own message is dropped, as it can quote a value.
    fn from(error: serde_json::Error) -> Self {
        match error.classify() {
            Category::Eof => Fault::Truncated,
            Category::Data => Fault::Malformed("a field"),
            _ if is_too_deep(&error) => Fault::TooDeep,
            _ => Fault::Damaged { line: error.line(), column: error.column() },
        }
    }
}

pub fn is_too_deep(error: &serde_json::Error) -> bool {
    error.to_string().starts_with("recursion limit")
}
