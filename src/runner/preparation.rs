//! Makes a directory ready to plan, without making a workspace. Told to use one that does not exist, `init` and
//! `plan` both create it.

use super::{Failure, Reason, Session, arguments, hcp};

const DEFAULT: &str = "default";

impl Session<'_> {
    pub fn prepare(&mut self, init: bool) -> Result<(), String> {
        let (selected, backend) = (self.target.terraform_workspace.as_deref(), self.backend(init));
        if matches!(&*backend.kind, "cloud" | "remote") {
            hcp::check(&backend, self.environment, selected)?;
        }
        // Terragrunt would run `init` unasked.
        if !init && Self::writes_on_init(&backend) {
            self.overrides.push(("TG_NO_AUTO_INIT", "true".into()));
        }
        if let Some(name) = selected.filter(|name| *name != DEFAULT) {
            let existing = match self.workspaces(DEFAULT, init) {
                Err(failure) if failure.is(Reason::NoDefaultWorkspace) => self.workspaces(name, init),
                listed => listed,
            }?;
            if !existing.iter().any(|each| each == name) {
                return Err(format!(
                    "Terraform workspace {name} does not exist, and tfflap creates none. The backend has: {}. Check \
                     terraform_workspace in tfflap.toml, TF_WORKSPACE and `terraform workspace show`",
                    existing.join(", ")
                ));
            }
        }
        if backend.kind == "consul" && selected.is_some_and(|name| name != DEFAULT) {
            let private = self.data_directory_without_lock()?;
            self.overrides.extend(private.map(|directory| ("TF_DATA_DIR", directory.into())));
            return Ok(());
        }
        // Even after one in the default workspace, as this one's state may need other providers.
        if init {
            self.init(selected)?;
        }
        Ok(())
    }

    pub(super) fn arguments_of_init(&self, flag: &str) -> Vec<String> {
        arguments::values_for_init(&self.environment, &self.target.declared.init_args, flag)
    }

    fn init(&self, workspace: Option<&str>) -> Result<(), Failure> {
        let fixed = ["-input=false", "-no-color"].map(str::to_owned).to_vec();
        self.run(&["init"], &[fixed, self.variables(), self.target.declared.init_args.clone()].concat(), workspace)
            .map(drop)
    }

    /// Lists them with `from` selected, as Terragrunt runs an `init` of its own first.
    fn workspaces(&self, from: &str, init: bool) -> Result<Vec<String>, Failure> {
        if init {
            self.init(Some(from))?;
        }
        let listing = self.forwarded_query(&["workspace", "list"], &[], Some(from))?;
        let text = String::from_utf8_lossy(&std::fs::read(listing).unwrap_or_default()).into_owned();
        let text = anstream::adapter::strip_str(&text).to_string();
        let names = text.lines().filter_map(|line| line.strip_prefix("* ").or(line.strip_prefix("  ")));
        Ok(names.map(str::trim_end).filter(|name| !name.is_empty() && !name.contains(' ')).map(str::to_owned).collect())
    }
}
