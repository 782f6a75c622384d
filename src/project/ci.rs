//! What git and the usual CI variables say of this run.

use std::path::Path;

use super::git;
use crate::snapshot::Provenance;

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn first(names: &str) -> Option<String> {
    names.split(' ').find_map(variable)
}

pub fn provenance(directory: &Path) -> Provenance {
    let git = |arguments: &[&str]| git::output(directory, arguments).filter(|text| !text.is_empty());
    let short = |(address, version): (String, _)| (address.rsplit('/').next().unwrap_or_default().to_owned(), version);
    let on_github = || {
        Some(format!(
            "{}/{}/actions/runs/{}",
            variable("GITHUB_SERVER_URL")?,
            variable("GITHUB_REPOSITORY")?,
            variable("GITHUB_RUN_ID")?
        ))
    };
    Provenance {
        at: chrono::Utc::now(),
        commit: first(
            "GITHUB_SHA CI_COMMIT_SHA HEAD_COMMIT BUILDKITE_COMMIT CIRCLE_SHA1 BUILD_SOURCEVERSION GIT_COMMIT",
        )
        .or_else(|| git(&["rev-parse", "HEAD"])),
        branch: first(
            "GITHUB_HEAD_REF GITHUB_REF_NAME CI_COMMIT_REF_NAME HEAD_BRANCH_NAME BUILDKITE_BRANCH CIRCLE_BRANCH \
             BUILD_SOURCEBRANCHNAME BRANCH_NAME GIT_BRANCH",
        )
        .or_else(|| git(&["branch", "--show-current"])),
        actor: first(
            "GITHUB_ACTOR GITLAB_USER_LOGIN USER_NAME BUILDKITE_BUILD_CREATOR CIRCLE_USERNAME BUILD_REQUESTEDFOR",
        )
        .or_else(|| git(&["config", "user.name"])),
        url: on_github().or_else(|| first("CI_PIPELINE_URL PULL_URL BUILDKITE_BUILD_URL CIRCLE_BUILD_URL BUILD_URL")),
        providers: crate::source::locked_versions(directory).into_iter().map(short).collect(),
    }
}

/// What the jobs of one matrix have in common.
pub fn round() -> Option<String> {
    first("TFFLAP_ROUND GITHUB_RUN_ID CI_PIPELINE_ID BUILDKITE_BUILD_ID CIRCLE_WORKFLOW_ID BUILD_BUILDID")
}

/// Whether this job is for a pull or merge request, whose plans may never be applied.
pub fn is_pull_request() -> bool {
    let on_github =
        variable("GITHUB_EVENT_NAME").is_some_and(|event| event.starts_with("pull_request") || event == "merge_group");
    let number = first(
        "CI_MERGE_REQUEST_IID PULL_NUM BUILDKITE_PULL_REQUEST CIRCLE_PULL_REQUEST SYSTEM_PULLREQUEST_PULLREQUESTID \
         BITBUCKET_PR_ID CHANGE_ID",
    );
    on_github || number.is_some_and(|number| number != "false")
}

/// The revisions that a pull request may be compared with, the surest first.
pub fn bases() -> Vec<String> {
    let branch = first(
        "GITHUB_BASE_REF CI_MERGE_REQUEST_TARGET_BRANCH_NAME BASE_BRANCH_NAME BUILDKITE_PULL_REQUEST_BASE_BRANCH \
         CHANGE_TARGET",
    );
    let of_branch = branch.into_iter().flat_map(|branch| [format!("origin/{branch}"), branch]);
    variable("CI_MERGE_REQUEST_DIFF_BASE_SHA").into_iter().chain(of_branch).collect()
}
