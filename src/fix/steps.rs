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

    /// Where to run it, unless the workspace's name says that.
    pub fn place(&self, targets: &[Target]) -> Option<String> {
        let target = targets.iter().find(|target| target.name == self.workspace)?;
        let (directory, declared) =
            (if target.directory.is_empty() { "." } else { &target.directory }, &target.declared);
        let is_shared = targets.iter().any(|other| other.name != target.name && other.path == target.path);
        match is_shared && declared.terraform_workspace.is_none() {
            true if declared.init_args.is_empty() => {
                Some(format!("Run it in {directory}, with the backend and the variables of {}.", target.name))
            }
            true => Some(format!("Run it in {directory}, after `init -reconfigure {}`.", declared.init_args.join(" "))),
            false => (directory != target.name).then(|| format!("Run it in {directory}.")),
        }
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
            Some(step) if text == APPLY || step.text.contains(text.trim_start_matches("Apply. ")) => {}
            Some(step) if step.text == APPLY && text.starts_with("Apply") => step.text.clone_from(text),
            Some(step) => step.text += &format!(" {}", text.trim_start_matches("Apply. ")),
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
