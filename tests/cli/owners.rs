//! Whose a finding is, and who is told.

use serde_json::{Value as Json, json};

use crate::job::server;
use crate::support::{Folder, Plan, finish};

/// A problem in each of three workspaces. CODEOWNERS has the first, and the settings the second.
fn fleet(settings: &str) -> Folder {
    let folder = Folder::new();
    for name in ["net", "data", "stray"] {
        let plan = Plan::new().update(&format!("acme_thing.{name}"), json!({"mode": "FAST"}), json!({"mode": "fast"}));
        for day in 0..2 {
            folder
                .write(&format!("plans/{name}/{day}.json"), plan.clone().on_day(day).to_string())
                .write(&format!("{name}/main.tf"), "");
        }
    }
    let fallback = "[[workspace]]\nname = \"data\"\ndir = \"data\"\nowners = [\"data-team\"]\n[[workspace]]\nname = \"net\"\ndir = \"net\"\nowners = [\"unused\"]";
    folder
        .write("CODEOWNERS", "\u{feff}/net/ @acme/net\r\n")
        .write("tfflap.toml", format!("stale_after = \"99years\"\n{fallback}\n{settings}"));
    folder.run("record plans");
    folder
}

fn owners(folder: &Folder, flags: &str) -> Vec<Json> {
    folder
        .run(&format!("analyze --format json {flags}"))
        .findings()
        .iter()
        .map(|finding| finding["owners"].clone())
        .collect()
}

#[test]
fn codeowners_come_first_and_the_settings_second() {
    assert_eq!(owners(&fleet(""), ""), [json!(["data-team"]), json!(["@acme/net"]), json!([])]);
    assert_eq!(owners(&fleet("[[owner]]\nname = \"rest\"\nworkspaces = [\"s*\"]"), "")[2], json!(["rest"]));
}

#[test]
fn every_format_shows_the_owner_and_mentions_nobody() {
    let folder = fleet("");
    for format in ["text", "json", "markdown", "html", "sarif", "junit"] {
        assert!(folder.run(&format!("analyze --format {format}")).out.contains("acme/net"), "{format}");
    }
    assert!(!folder.run("analyze --format markdown").out.contains("@acme"));
}

#[test]
fn one_owners_findings_can_be_asked_for_but_not_by_a_mistyped_name() {
    let folder = fleet("");
    assert_eq!(owners(&folder, "--owner ACME/net --owner nobody"), [json!(["@acme/net"]), json!([])]);
    assert_eq!(folder.run("analyze --owner data-team --fail-on new --format json").json()["baseline"]["new"], 1);
    let codes = ["unused", "acme/nett", "data-team --advance-baseline"]
        .map(|name| folder.run(&format!("analyze --owner {name}")).code);
    assert_eq!(codes, [0, 1, 1]);
}

#[test]
fn news_goes_to_the_owners_webhook_and_pings_only_on_request() {
    for mention in ["", "mention = \"<!subteam^S1>\""] {
        let folder =
            fleet(&format!("[[owner]]\nname = \"@acme/net\"\nwebhook = \"TFFLAP_WEBHOOK_URL_NET\"\n{mention}"));
        let [(own, to_owner), (common, to_all)] = [(); 2].map(|()| server(&[200]));
        finish(
            folder
                .command("analyze --advance-baseline")
                .envs([("TFFLAP_WEBHOOK_URL_NET", own), ("TFFLAP_WEBHOOK_URL", common)]),
        );
        let [own, common] = [to_owner, to_all].map(|messages| messages.try_recv().unwrap().to_string());
        assert!(own.contains("1 new") && own.contains("acme_thing.net") && !own.contains('@'), "{own}");
        assert!(
            common.contains("2 new") && !common.contains("acme_thing.net") && !common.contains("mrkdwn"),
            "{common}"
        );
        assert_eq!(own.contains("<!subteam^S1>"), !mention.is_empty());
    }
    let ran = fleet("[[owner]]\nname = \"a\"\nwebhook = \"https://example.com/CANARY\"").run("analyze");
    assert!(ran.code == 1 && !ran.err.contains("CANARY"), "{}", ran.err);
}
