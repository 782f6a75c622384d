//! What must be run once the patch is in place.

use super::site::Site;
use crate::project::Target;

pub const APPLY: &str = "Apply. The plan should no longer have this change.";

/// An apply acts on the whole patch, so it must wait until the state is ready for every finding.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Prepare,
    Apply,
    ApplyAgain,
    Restore,
}

pub struct Step {
    stage: Stage,
    pub workspace: String,
    pub text: String,
    /// Terraform's arguments.
    pub command: Vec<String>,
}

impl Step {
    pub(super) fn new<const N: usize>(site: &Site, text: impl Into<String>, command: [&str; N]) -> Self {
        Self::in_workspace(&site.instance.workspace, text, command)
    }

    pub(super) fn in_workspace<const N: usize>(workspace: &str, text: impl Into<String>, command: [&str; N]) -> Self {
        let stage = match command[..] {
            ["apply"] => Stage::Apply,
            ["apply", ..] => Stage::Restore,
            _ => Stage::Prepare,
        };
        Self { stage, workspace: workspace.to_owned(), text: text.into(), command: command.map(str::to_owned).to_vec() }
    }

    /// The words to run in the workspace's directory, with what its settings give.
    pub fn words(&self, targets: &[Target]) -> Vec<String> {
        let target = targets.iter().find(|target| target.name == self.workspace);
        let is_a_unit = target.is_some_and(|target| target.path.join("terragrunt.hcl").is_file());
        let selected = target.and_then(|target| target.declared.terraform_workspace.as_ref());
        let mut words: Vec<_> =
            selected.into_iter().flat_map(|name| ["env".to_owned(), format!("TF_WORKSPACE={name}")]).collect();
        words.push(if is_a_unit { "terragrunt" } else { "terraform" }.to_owned());
        let (verb, rest) = self.command.split_at(self.command.len().min(1));
        let files = target.filter(|_| verb != ["state"]).into_iter().flat_map(|target| &target.declared.var_files);
        words.extend(
            verb.iter().cloned().chain(files.map(|file| format!("-var-file={file}"))).chain(rest.iter().cloned()),
        );
        words
    }

    pub(super) fn changes_state(&self) -> bool {
        self.stage == Stage::Prepare
    }

    pub(super) fn apply_again(workspace: &str, text: &str) -> Self {
        Self { stage: Stage::ApplyAgain, ..Self::in_workspace(workspace, text, ["apply"]) }
    }
}

/// The steps of all findings as one list, in which those that run the same command are joined.
pub fn in_order<'a>(steps: impl IntoIterator<Item = &'a Step>) -> Vec<Step> {
    let mut joined: Vec<Step> = Vec::new();
    for Step { stage, workspace, text, command } in steps {
        match joined
            .iter_mut()
            .find(|step| (&step.stage, &step.workspace, &step.command) == (stage, workspace, command))
        {
            Some(step) if step.text.contains(text) => {}
            Some(step) => step.text += &format!(" {text}"),
            None => joined.push(Step {
                stage: *stage,
                workspace: workspace.clone(),
                text: text.clone(),
                command: command.clone(),
            }),
        }
    }
    joined.sort_by_key(|step| step.stage);
    joined
}
