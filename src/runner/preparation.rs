//! Makes a directory ready to plan, without making a workspace. Told to use one that does not exist, `init` and
//! `plan` both create it.

use super::{Failure, Session};

const DEFAULT: &str = "default";
/// What HCP Terraform's backends say, which have no default workspace, and look for the selected one themselves.
const NO_DEFAULT: [&str; 4] = [
    "default workspace not supported",
    "workspace \"default\" does not exist",
    "Invalid workspace selection",
    "TF_WORKSPACE",
];

impl Session<'_> {
    pub fn prepare(&self, init: bool) -> Result<(), String> {
        let selected = self.target.terraform_workspace.as_deref();
        if let Some(name) = selected.filter(|name| *name != DEFAULT) {
            let existing = match self.workspaces(DEFAULT, init) {
                Err(failure) if NO_DEFAULT.iter().any(|sign| failure.says(sign)) => self.workspaces(name, init),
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
        // Even after one in the default workspace, as this one's state may need other providers.
        if init {
            self.init(selected)?;
        }
        Ok(())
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
