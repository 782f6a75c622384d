//! `check`: the source alone.

use crate::support::Folder;

fn alarms(files: &[(&str, &str)]) -> Vec<String> {
    let folder = Folder::new();
    for (name, text) in files {
        folder.write(name, text);
    }
    let ran = folder.run("check --format json");
    let found: Vec<_> =
        ran.findings().iter().map(|alarm| alarm["roots"][0]["workspace"].as_str().unwrap().to_owned()).collect();
    assert_eq!(ran.code, if found.is_empty() { 0 } else { 2 }, "{}", ran.err);
    found
}

const TOPIC: &str = "resource \"aws_sns_topic\" \"t\" {\n  policy = var.inline ? data.acme_text.p.json : null\n}\n\
    data \"acme_text\" \"p\" {}\nresource \"aws_sns_topic_policy\" \"p\" {\n  arn    = aws_sns_topic.t.arn\n  policy = \"{}\"\n}\n";

#[test]
fn the_scenarios_that_the_source_foretells_are_found_and_no_healthy_one() {
    let code = |name: &str| Folder::new().copy(&format!("scenarios/{name}/config"), "config").run("check config").code;
    let sick = ["sg-through-modules", "timestamp-through-locals", "acm-wildcard-overwrite", "snowflake-same-privilege"];
    let healthy =
        ["healthy-sg-mutual-rules", "healthy-timestamp-variable", "healthy-acm-deduplicated", "healthy-ec2-policy"];
    assert_eq!((sick.map(code), healthy.map(code)), ([2; 4], [0; 4]));
}

#[test]
fn an_argument_that_is_or_may_be_null_does_not_conflict() {
    let with = |variable: &str| alarms(&[("main.tf", &format!("variable \"inline\" {{ {variable} }}\n{TOPIC}"))]).len();
    assert_eq!(["default = true", "default = false", "type = bool"].map(with), [1, 0, 0]);
}

#[test]
fn each_environment_is_checked_with_its_own_variables() {
    let root = format!("variable \"inline\" {{}}\n{TOPIC}");
    let files = [("app/main.tf", &*root), ("app/dev.tfvars", "inline = false"), ("app/prod.tfvars", "inline = true")];
    assert_eq!(alarms(&files), ["app@prod"]);
}

#[test]
fn an_impure_call_counts_only_where_it_is_sure_to_be_reached() {
    let with = |body: &str| {
        alarms(&[("main.tf", &format!("variable \"on\" {{}}\nresource \"acme_thing\" \"a\" {{\n{body}\n}}\n"))]).len()
    };
    let bodies = [
        "note = \"at ${timestamp()}\"",
        "note = var.on ? timestamp() : \"\"",
        "note = false ? timestamp() : \"\"",
        "count = var.on ? 1 : 0\nnote = timestamp()",
        "note = { a = timestamp(), b = 1 }.b",
        "note = formatdate(\"YYYY\", plantimestamp())",
    ];
    assert_eq!(bodies.map(with), [1, 0, 0, 0, 0, 0]);
}

#[test]
fn two_roots_that_write_one_object_are_found() {
    let policy = |bucket: &str, name: &str| {
        format!("resource \"aws_s3_bucket_policy\" \"{name}\" {{\n  bucket = \"{bucket}\"\n  policy = \"{name}\"\n}}\n")
    };
    let with = |bucket| alarms(&[("a/main.tf", &policy("logs", "one")), ("b/main.tf", &policy(bucket, "other"))]).len();
    assert_eq!(["logs", "assets"].map(with), [1, 0]);
}

#[test]
fn what_is_not_downloaded_is_counted_and_no_secret_is_shown() {
    let folder = Folder::new();
    let call = "module \"m\" {\n  source = \"acme/m/any\"\n}\n";
    folder.write(
        "main.tf",
        format!("{call}resource \"acme_thing\" \"a\" {{\n  password = bcrypt(\"open-sesame\")\n}}\n"),
    );
    let ran = folder.run("check");
    assert!(
        ran.code == 2 && ran.err.contains("1 module call not downloaded") && !ran.out.contains("sesame"),
        "{}{}",
        ran.out,
        ran.err
    );
    assert!(ran.out.starts_with("1 problem (1 resource, source only)"), "{}", ran.out);
}

#[test]
fn source_that_cannot_be_read_is_no_all_clear() {
    let ran = Folder::new().write("main.tf", "resource \"acme_db\" \"a\" {\n  size =\n").run("check");
    assert!(ran.code == 1 && ran.out.starts_with("Result incomplete"), "{}", ran.out);
}

#[test]
fn an_impure_value_counts_only_where_it_is_taken_and_stored() {
    let code = |argument: &str| {
        Folder::new().write("main.tf", format!("resource \"acme_db\" \"a\" {{\n  {argument}\n}}\n")).run("check").code
    };
    let arguments = [
        "build = coalesce(\"\", uuid())",
        "build = coalesce(\"7\", uuid())",
        "hash = bcrypt(\"a\")",
        "hash_wo = bcrypt(\"a\")",
    ];
    assert_eq!(arguments.map(code), [2, 0, 2, 0]);
}

#[test]
fn an_impure_default_tag_counts_only_for_what_takes_that_providers_tags() {
    let with = |provider: &str, resource: &str| {
        let text =
            format!("provider \"aws\" {{\n{provider}\n}}\nprovider \"aws\" {{\nalias = \"plain\"\n}}\n{resource}\n");
        alarms(&[("main.tf", &text)]).len()
    };
    let (tagged, topic) = ("default_tags {\ntags = { At = timestamp() }\n}", "resource \"aws_sns_topic\" \"t\" {}");
    assert_eq!(with(tagged, topic), 1);
    let look_alikes = [
        with("assume_role {\nsession_name = timestamp()\n}", topic),
        with(tagged, "resource \"aws_sns_topic\" \"t\" { provider = aws.plain }"),
        with(tagged, "resource \"aws_route\" \"untagged\" {}"),
        with(&format!("{tagged}\nignore_tags {{\nkeys = [\"At\"]\n}}"), topic),
    ];
    assert_eq!(look_alikes, [0; 4]);
}

#[test]
fn two_documents_that_are_not_known_yet_are_not_taken_for_one() {
    let kinds = |second: &str| {
        let policy = |name: &str, document: &str| {
            format!(
                "resource \"aws_s3_bucket_policy\" \"{name}\" {{\nbucket = aws_s3_bucket.b.id\n\
                 policy = acme_document.{document}.json\n}}\n"
            )
        };
        let rest = "resource \"aws_s3_bucket\" \"b\" {}\nresource \"acme_document\" \"one\" {}\n\
            resource \"acme_document\" \"two\" {}\n";
        let text = [rest, &policy("a", "one"), &policy("b", second)].concat();
        Folder::new().write("main.tf", text).run("check --format json").findings()[0]["remedies"][0]["kind"].clone()
    };
    assert_eq!(["two", "one"].map(kinds), ["manual", "forget"]);
}
