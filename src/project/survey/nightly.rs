//! The nightly CI job. It scans what `tfflap.toml` declares, so no name from the repository goes into it.

use super::Survey;

const SETUP_TERRAFORM: &str =
    "      - uses: hashicorp/setup-terraform@v3\n        with: { terraform_wrapper: false }\n";
const SETUP_OPENTOFU: &str = "      - uses: opentofu/setup-opentofu@v1\n        with: { tofu_wrapper: false }\n";

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Service {
    Github,
    Gitlab,
}

pub struct Job {
    /// From the top of the repository.
    pub path: &'static str,
    pub text: String,
    /// What is left for a person to do.
    pub steps: Vec<&'static str>,
}

impl Service {
    pub fn job(self, survey: &Survey) -> Job {
        let needs_opentofu = survey.guesses.iter().any(|guess| guess.declared.tool.as_deref() == Some("tofu"));
        let mut job = match self {
            Service::Github => {
                let setup = [SETUP_TERRAFORM, if needs_opentofu { SETUP_OPENTOFU } else { "" }].concat();
                Job {
                    path: ".github/workflows/tfflap.yml",
                    text: include_str!("github.yml").replace(SETUP_TERRAFORM, &setup),
                    steps: vec!["Set the variables and secrets that its first lines name."],
                }
            }
            Service::Gitlab => Job {
                path: ".gitlab/tfflap.yml",
                text: include_str!("gitlab.yml").to_owned(),
                steps: [
                    "Add `include: [{ local: .gitlab/tfflap.yml }]` to .gitlab-ci.yml, and a pipeline schedule.",
                    "Set the variables that its first lines name.",
                ]
                .into_iter()
                .chain(needs_opentofu.then_some("Give it an image that has OpenTofu."))
                .collect(),
            },
        };
        let needs_terragrunt = survey.guesses.iter().any(|guess| guess.is_terragrunt);
        job.steps.extend(needs_terragrunt.then_some("Add a step that installs Terragrunt."));
        job
    }
}
