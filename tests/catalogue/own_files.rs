//! `--catalog FILE`.

use serde_json::json;

use crate::workspace::{Estate, resource};

const FLAGS: &[&str] = &["--catalog", "own.toml"];

fn two_of(kind: &str, catalogue: &str) -> Estate {
    let one = |name: &str| resource(&format!("{kind}.{name}"), json!({ "bucket": "logs", "policy": name }));
    let estate = Estate::of(&[one("a"), one("b")]);
    estate.write("own.toml", catalogue);
    estate
}

fn entry(id: &str, kind: &str) -> String {
    format!(
        "[[singleton]]\nid = '{id}'\ntypes = ['{kind}']\njoin = ['bucket']\n\
         why = 'Both write {{owner.bucket}}.'\nfix = 'Drop one.'\nsource = 'our wiki'\n"
    )
}

#[test]
fn adds_an_entry() {
    let estate = two_of("acme_policy", &entry("acme", "acme_policy"));
    assert!(estate.findings(&[]).is_empty());
    let findings = estate.findings(FLAGS);
    assert_eq!([&findings[0]["catalog_entry"], &findings[0]["why"]], ["acme", "Both write logs."]);
}

#[test]
fn replaces_the_entry_with_the_same_id() {
    let reworded = two_of("aws_s3_bucket_policy", &entry("aws-s3-bucket-policy", "aws_s3_bucket_policy"));
    assert_eq!(reworded.findings(FLAGS)[0]["fix"]["summary"], "Drop one.");
    let switched_off = two_of("aws_s3_bucket_policy", &entry("aws-s3-bucket-policy", "none"));
    assert_eq!((switched_off.findings(&[]).len(), switched_off.findings(FLAGS).len()), (1, 0));
}

#[test]
fn a_spelling_joins_two_forms_of_a_name() {
    let one = |name: &str, bucket: &str| resource(&format!("acme_policy.{name}"), json!({ "bucket": bucket }));
    let estate = Estate::of(&[one("a", "acme:logs"), one("b", "logs")]);
    let with = |pattern: &str| {
        let spelling = format!("[[spelling]]\ntypes = ['acme_*']\npattern = '{pattern}'\nmeans = ''\n");
        estate.write("own.toml", &(spelling + &entry("acme", "acme_policy")));
        estate.run(FLAGS)
    };
    assert_eq!(["^acme:", "^other:", "("].map(|pattern| with(pattern).status.code()), [Some(2), Some(0), Some(1)]);
    assert!(String::from_utf8_lossy(&with("(").stderr).contains("own.toml has a pattern to correct"));
}

/// The program compiles its own patterns only when it needs them.
#[test]
fn the_built_in_files_pass_as_a_users_own() {
    let files: Vec<_> = crate::data::files().map(|file| format!("--catalog={}", file.display())).collect();
    assert!(two_of("acme_policy", "").findings(&files.iter().map(String::as_str).collect::<Vec<_>>()).is_empty());
}

#[test]
fn a_broken_file_is_an_error_at_its_line() {
    let good = entry("acme", "acme_policy");
    for (text, place) in
        [(good.replace("join", "jion"), "own.toml:4:"), (good.replace("'acme'", "'acme"), "own.toml:2:")]
    {
        let output = two_of("acme_policy", &text).run(FLAGS);
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(1));
        assert!(message.contains(place), "{message}");
    }
}
