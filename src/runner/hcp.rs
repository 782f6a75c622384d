//! Asks HCP Terraform about a workspace before Terraform may touch it. Terraform creates one that is missing, and
//! where HCP executes the plan, `-out` uploads a run that could be applied.

use std::time::Duration;

use reqwest::{StatusCode, Url};
use serde_json::Value as Json;

use super::environment::Environment;
use crate::source::{Backend, credentials_in};

pub const DEFAULT_HOST: &str = "app.terraform.io";
const TIME_LIMIT: Duration = Duration::from_secs(30);
const GET_THE_JSON: &str = "`tfflap record --from hcp` fetches the plans of its runs";

/// One workspace of one server.
pub struct Remote {
    pub host: String,
    pub organization: String,
    pub name: String,
}

/// `variable` looks one up in the environment, and `selected` is the Terraform workspace.
pub fn remote(backend: &Backend, variable: &dyn Fn(&str) -> Option<String>, selected: Option<&str>) -> Option<Remote> {
    let setting = |name: &str, fallback: &str| backend.settings.get(name).cloned().or_else(|| variable(fallback));
    let prefix = backend.settings.get("workspaces.prefix").map_or("", String::as_str);
    Some(Remote {
        host: setting("hostname", "TF_CLOUD_HOSTNAME").unwrap_or(DEFAULT_HOST.to_owned()),
        organization: setting("organization", "TF_CLOUD_ORGANIZATION")?,
        name: backend.settings.get("workspaces.name").cloned().or(selected.map(|name| format!("{prefix}{name}")))?,
    })
}

fn token_variable(host: &str) -> String {
    format!("TF_TOKEN_{}", host.replace('-', "__").replace('.', "_"))
}

fn token_in(environment: &Environment, host: &str) -> Option<String> {
    let in_files = || environment.settings_files().iter().find_map(|file| credentials_in(file, host));
    environment.get(&token_variable(host)).or_else(in_files)
}

/// The token that Terraform itself would use there.
pub fn own_token(target: &crate::project::Target, host: &str) -> Option<String> {
    token_in(&Environment(target), host)
}

/// Passes only a workspace that is known to exist and to be planned locally.
pub fn check(backend: &Backend, environment: Environment, selected: Option<&str>) -> Result<(), String> {
    let remote = remote(backend, &|name| environment.get(name), selected);
    let host = remote.as_ref().map_or("HCP Terraform".to_owned(), |remote| remote.host.clone());
    let unsure = |why: String| {
        format!("tfflap plans a workspace of {host} only if that is executed locally, and {why}. {GET_THE_JSON}")
    };
    let Remote { organization, name, .. } = remote.ok_or_else(|| {
        unsure("cannot tell which workspace this is. Set terraform_workspace in tfflap.toml".to_owned())
    })?;
    let variable = token_variable(&host);
    let token = backend.settings.get("token").cloned().or_else(|| token_in(&environment, &host));
    let token =
        token.ok_or_else(|| unsure(format!("has no token to ask with. Set {variable}, or run `terraform login`")))?;
    match execution_mode(&host, &organization, &name, &token) {
        Ok(Some(mode)) if mode == "local" => Ok(()),
        Ok(Some(_)) => Err(format!(
            "{host} executes the plans of workspace {name}, and saving one there makes a run that could be applied, \
             which tfflap never does. {GET_THE_JSON}"
        )),
        Ok(None) => Err(format!(
            "{host} has no workspace {organization}/{name} that this token can see, and tfflap creates none. Check \
             its name"
        )),
        Err(why) => Err(unsure(format!("could not ask it: {why}"))),
    }
}

/// `None` if there is no such workspace.
fn execution_mode(host: &str, organization: &str, name: &str, token: &str) -> Result<Option<String>, String> {
    let mut url = Url::parse(&format!("https://{host}/")).map_err(|_| "that is no host name")?;
    url.path_segments_mut().map_err(|()| "that is no host name")?.clear().extend([
        "api",
        "v2",
        "organizations",
        organization,
        "workspaces",
        name,
    ]);
    let ask = || {
        let client =
            reqwest::blocking::Client::builder().timeout(TIME_LIMIT).redirect(reqwest::redirect::Policy::none());
        let response = client.build()?.get(url).bearer_auth(token).send()?;
        Ok((response.status(), response.bytes()?))
    };
    match ask().map_err(|error: reqwest::Error| error.without_url().to_string())? {
        (StatusCode::NOT_FOUND, _) => Ok(None),
        (StatusCode::OK, body) => {
            let answer: Json = serde_json::from_slice(&body).unwrap_or_default();
            let mode =
                answer["data"]["attributes"]["execution-mode"].as_str().ok_or("its answer has no execution mode")?;
            Ok(Some(mode.to_owned()))
        }
        (status, _) => Err(format!("it answered {}", status.as_u16())),
    }
}
