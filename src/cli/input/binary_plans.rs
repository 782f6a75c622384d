//! Chooses where a binary plan is shown: `show` needs the providers that `init` installed.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::cli::planning::TIME_LIMIT;
use crate::project::{Project, Target};
use crate::read::{BinaryPlan, KnownSecrets};
use crate::runner::Runner;
use crate::snapshot::DigestKey;

pub struct BinaryPlans<'a> {
    pub project: &'a Project,
    pub key: &'a DigestKey,
    /// From --config.
    pub config: Option<&'a Path>,
    /// From --workspace.
    pub workspace: Option<&'a str>,
}

impl BinaryPlans<'_> {
    pub fn show(&self, plan: &BinaryPlan) -> Result<String, String> {
        // Each `show` starts the providers, which can take gigabytes.
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let _turn = ONE_AT_A_TIME.lock();
        let settings = &self.project.settings;
        let runner = Runner {
            tool: None,
            default_tool: settings.tool.clone(),
            limit: settings.timeout.unwrap_or(TIME_LIMIT),
            arguments: Vec::new(),
        };
        runner.show_saved(&self.target(plan)?, plan.bytes, &KnownSecrets::new(self.key.clone(), Default::default()))
    }

    fn target(&self, plan: &BinaryPlan) -> Result<Target, String> {
        let is_meant = |target: &Target| [self.workspace, Some(plan.workspace)].contains(&Some(&*target.name));
        let declared = self.project.declared()?.into_iter().find(is_meant);
        let configured = self.config.into_iter().flat_map(|root| [root.join(plan.workspace), root.to_owned()]);
        let candidates: Vec<PathBuf> = configured
            .chain(declared.iter().map(|target| target.path.clone()))
            .chain(plan.path.and_then(Path::parent).map(Path::to_owned))
            .chain([PathBuf::from(".")])
            .filter(|directory| directory.is_dir())
            .collect();
        let initialised = candidates.iter().find(|directory| directory.join(".terraform").is_dir());
        let directory = initialised.or(candidates.first()).ok_or("the current directory is gone")?;
        let mut targets = self.project.targets_in(directory)?;
        Ok(targets.swap_remove(targets.iter().position(is_meant).unwrap_or(0)))
    }
}
