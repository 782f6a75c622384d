//! The formats for pull requests, dashboards and programs.

use serde_json::{Value as Json, json};

use crate::support::{Folder, Plan, project, tfflap};

/// In a repository of its own, so that locations do not depend on where the project is.
fn in_repository(scenario: &str) -> Folder {
    let folder = Folder::new();
    folder
        .write(".git/HEAD", "")
        .copy(&format!("snapshots/{scenario}"), "plans")
        .copy(&format!("scenarios/{scenario}/config"), "infra/web app");
    folder
}

#[test]
fn each_format_is_as_it_was() {
    let folder = in_repository("mixed-workspace");
    for format in ["markdown", "sarif", "junit"] {
        insta::assert_snapshot!(
            format,
            folder
                .run(&format!("analyze plans --config 'infra/web app' --format {format}"))
                .out
                .replace(env!("CARGO_PKG_VERSION"), "VERSION")
        );
    }
    insta::assert_snapshot!("json", in_repository("sg-inline-vs-rule").analyze("--config 'infra/web app'").out);
}

#[test]
fn one_run_writes_several_formats() {
    let folder = in_repository("sg-inline-vs-rule");
    let ran = folder.run("analyze plans --format sarif -o first -o second.md -o third.xml");
    assert!(ran.code == 2 && ran.out.starts_with("1 problem"));
    for (file, sign) in [("first", "\"2.1.0\""), ("second.md", "## tfflap"), ("third.xml", "<testsuites")] {
        assert!(std::fs::read_to_string(folder.path(file)).unwrap().contains(sign), "{file}");
    }
    assert_eq!(
        [folder.run("analyze plans -o what.is").code, folder.run("analyze plans --format json --format sarif").code],
        [1, 1]
    );
}

#[test]
fn the_published_schema_is_current_and_holds_for_every_report() {
    let published = std::fs::read_to_string(project("docs/report.schema.json")).unwrap();
    assert!(published == tfflap("schema").out, "run `tfflap schema > docs/report.schema.json`");
    let validator = jsonschema::validator_for(&serde_json::from_str(&published).unwrap()).unwrap();
    let stored = crate::store::recorded("sg-inline-vs-rule").run("analyze --accept --format json");
    for report in [
        tfflap("analyze snapshots --format json"),
        in_repository("cascade-from-always-run").analyze("--config 'infra/web app'"),
        stored,
    ] {
        validator.validate(&report.json()).unwrap();
    }
    assert!(!validator.is_valid(&json!({"schema_version": 1})));
}

#[test]
fn markdown_is_cut_cleanly_to_fit_a_comment() {
    let plan = (0..600).fold(Plan::new(), |plan, at| {
        plan.update(&format!("acme_db.db_{at}"), json!({"encoding": "UTF8"}), json!({"encoding": "utf8"}))
    });
    let text = Folder::of([plan.clone(), plan]).run("analyze plans --format markdown").out;
    assert!((60_000..=65_536).contains(&text.chars().count()));
    assert_eq!(text.matches("<details>").count(), text.matches("</details>").count());
    assert!(text.contains(&format!(
        "560 rows of the table, and the details of {} problems",
        600 - text.matches("<details>").count()
    )));
}

#[test]
fn hostile_text_stays_text() {
    let key = "<script>x</script> ``` | ' @everyone [a](b) ]]> \u{1b}[31m \u{9b} \u{202e}";
    let (owner, tagged) =
        (format!("acme_team.t[{}]", Json::from(format!("{key}\""))), |tags: Json| json!({"id": "core", "tags": tags}));
    let plan = Plan::new()
        .revert(&owner, tagged(json!({key: key})), tagged(json!({})))
        .keep("acme_tag.t", json!({"id": "t", "team": "core", "key": key, "value": key}));
    let folder = Folder::of([plan.clone(), plan]);
    let output = |line: &str| {
        let ran = folder.run(&format!("{line} plans --applied"));
        assert!(
            ran.code == 2 && ran.out.contains("script") && !ran.out.contains(['\u{1b}', '\u{9b}', '\u{202e}']),
            "{line}: {}",
            ran.out
        );
        ran.out
    };
    ["analyze", "explain acme_tag.t", "analyze --format json"].into_iter().for_each(|line| drop(output(line)));
    let sarif: Json = serde_json::from_str(&output("analyze --format sarif")).unwrap();
    assert!(sarif["runs"][0]["results"][0]["message"]["text"].as_str().unwrap().contains(r"\[a\](b)"));
    let xml = output("analyze --format junit");
    assert!(!xml.contains("<script") && !xml.contains("]]>"));
    let mermaid = output("graph --format mermaid");
    assert!(
        !mermaid.contains("<script")
            && !mermaid.contains(['`', '@'])
            && mermaid.lines().all(|line| line.matches('"').count() <= 2)
    );
    assert!(output("graph").lines().all(|line| line.replace("\\\\", "").replace("\\\"", "").matches('"').count() <= 2));

    let (markdown, mut fence) = (output("analyze --format markdown"), None);
    for line in markdown.lines() {
        let ticks = line.len() - line.trim_start_matches('`').len();
        match fence {
            Some(length) if ticks >= length => fence = None,
            Some(_) => {}
            None if ticks >= 3 => fence = Some(ticks),
            None => assert!(["<script", "@", "```", "[a]", "| '"].iter().all(|sign| !line.contains(sign)), "{line}"),
        }
    }
    assert_eq!(fence, None);
}

#[test]
fn completions_know_the_commands() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(tfflap(&format!("completions {shell}")).out.contains("advance-baseline"), "{shell}");
    }
}
