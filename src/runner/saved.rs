//! Shows a binary plan that tfflap did not make.

use super::{Runner, is_installed, process};
use crate::project::Target;
use crate::read::KnownSecrets;

impl Runner {
    /// The plan as JSON. Only the tool that saved a plan can be relied on to read it, so unless one is chosen, each
    /// that is installed is tried.
    pub fn show_saved(&self, target: &Target, plan: &[u8], secrets: &KnownSecrets) -> Result<String, String> {
        let chosen = self.tool.as_deref().or(target.declared.tool.as_deref()).or(self.default_tool.as_deref());
        let tools = match chosen {
            Some(tool) => vec![tool],
            None => ["terraform", "tofu"].into_iter().filter(is_installed).collect(),
        };
        let mut failures = Vec::new();
        for tool in tools {
            let runner =
                Runner { tool: Some(tool.to_owned()), default_tool: None, limit: self.limit, arguments: Vec::new() };
            let show = || {
                let session = runner.session(target, secrets)?;
                let copy = session.scratch.path().join("plan.bin");
                std::fs::write(&copy, plan).map_err(|error| format!("it cannot be copied: {error}"))?;
                std::fs::read_to_string(session.show(&copy)?).map_err(|error| format!("`show` gave no text: {error}"))
            };
            match process::deferring_interrupts(show) {
                Ok(json) => return Ok(json),
                // The commands that read plans have no such flag.
                Err(failure) => failures.push(failure.replace("with --tool", "with `tool` in tfflap.toml")),
            }
        }
        if failures.is_empty() {
            return Err("tfflap would do that itself, but neither terraform nor tofu is on the PATH".to_owned());
        }
        Err(format!(
            "That needs the version that made the plan, and the directory where `init` was run, which --config names. \
             In {}, {}",
            target.path.display(),
            failures.join("\n")
        ))
    }
}
