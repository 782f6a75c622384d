//! Plans and applies as Terraform prints them. tests/fixtures/printed has real ones; these are made up.

use serde_json::Value as Json;

use crate::support::{Folder, Ran, files, finish};

mod services;

const CONFLICT: &str = "flip-flop shared-ownership confirmed active acme_team.t acme_member.m";

/// `counts` are those to add and to change.
fn log(ids: &[(&str, &str)], block: &str, (add, change): (usize, usize), apply: &str) -> String {
    let refresh: String =
        ids.iter().map(|(address, id)| format!("{address}: Refreshing state... [id={id}]\n")).collect();
    format!(
        "{refresh}\nTerraform will perform the following actions:\n\n{block}\nPlan: {add} to add, {change} to change, 0 to destroy.\n{apply}"
    )
}

fn applying(address: &str, id: &str) -> String {
    format!(
        "{address}: Modifying... [id={id}]\n{address}: Modifications complete after 1s [id={id}]\n\nApply complete! Resources: 0 added.\n"
    )
}

fn update(address: &str, id: &str, body: &str) -> String {
    let labels = address.replace('.', "\" \"");
    format!(
        "  # {address} will be updated in-place\n  ~ resource \"{labels}\" {{\n        id = \"{id}\"\n{body}        # (3 unchanged attributes hidden)\n    }}\n"
    )
}

pub fn conflict(team: &str) -> Vec<String> {
    let (id, member) = (format!("team-0123456789abcde{team}"), format!("m-{team}"));
    let ids = [("acme_team.t", &*id), ("acme_member.m", &*member)];
    let members =
        "      ~ members = [\n          - \"robin\",\n            # (1 unchanged element hidden)\n        ]\n";
    let drops = log(&ids, &update("acme_team.t", &id, members), (0, 1), &applying("acme_team.t", &id));
    let create = format!(
        "  # acme_member.m will be created\n  + resource \"acme_member\" \"m\" {{\n      + id   = (known after apply)\n      + team = \"{id}\"\n      + user = \"robin\"\n    }}\n"
    );
    let restores = log(&ids, &create, (1, 0), &applying("acme_member.m", &member).replace("Modifying", "Creating"));
    vec![drops.clone(), restores.clone(), drops, restores]
}

pub fn changing(line: &str, is_applied: bool) -> String {
    let apply = if is_applied { applying("acme_thing.a", "a") } else { String::new() };
    log(&[("acme_thing.a", "a")], &update("acme_thing.a", "a", &format!("      {line}\n")), (0, 1), &apply)
}

pub const QUIET: &str =
    "acme_thing.a: Refreshing state... [id=a]\n\nNo changes. Your infrastructure matches the configuration.\n";

fn folder(logs: &[String]) -> Folder {
    let folder = Folder::new();
    for (at, log) in logs.iter().enumerate() {
        folder.write(&format!("plans/{at}.log"), log);
    }
    folder
}

fn runs(ran: &Ran) -> Vec<Json> {
    ran.json()["workspaces"].as_array().unwrap().iter().map(|workspace| workspace["runs"].clone()).collect()
}

#[test]
fn files_one_file_standard_input_and_a_store_agree() {
    let folder = folder(&conflict("core"));
    folder.write("all.log", conflict("core").concat());
    assert_eq!(folder.run("record plans").code, 0);
    let piped =
        finish(folder.command("analyze - --format json").stdin(std::fs::File::open(folder.path("all.log")).unwrap()));
    for ran in
        [folder.analyze(""), folder.run("analyze all.log --format json"), piped, folder.run("analyze --format json")]
    {
        assert_eq!((ran.summary(), runs(&ran)), (vec![CONFLICT.to_owned()], vec![4.into()]), "{}", ran.err);
    }
}

#[test]
fn two_environments_in_one_directory_are_told_apart_by_their_ids() {
    let logs: Vec<_> = conflict("a").into_iter().zip(conflict("b")).flat_map(<[String; 2]>::from).collect();
    let ran = folder(&logs).analyze("");
    assert_eq!((ran.summary(), runs(&ran)), (vec![CONFLICT.to_owned(); 2], vec![4.into(); 2]));
    assert!(ran.err.contains("several workspaces"), "{}", ran.err);
}

#[test]
fn a_change_is_an_alarm_only_if_it_is_back_after_its_apply() {
    let size = |is_applied| changing("~ size = 1 -> 2", is_applied);
    assert_eq!(folder(&[size(true), size(true), size(false)]).analyze("").alarms().len(), 1);
    // A pull request's plans lie between those of the main branch.
    let proposed = [size(false), QUIET.to_owned(), size(false), QUIET.to_owned(), size(false)];
    assert!(folder(&proposed).analyze("").alarms().is_empty());
    let releases = [1, 2, 3].map(|size| changing(&format!("~ size = {size} -> {}", size + 1), true));
    assert!(folder(&releases).analyze("").alarms().is_empty());
}

#[test]
fn what_is_masked_raises_no_alarm_by_itself() {
    let secret = changing("~ value = (sensitive value)", true);
    assert_eq!([2, 3].map(|times| folder(&vec![secret.clone(); times]).analyze("").code), [0, 2]);
    let masked = changing("~ role = \"arn:***:one\" -> \"arn:***:other\"", false);
    assert!(folder(&vec![masked; 3]).analyze("").alarms().is_empty());
}

#[test]
fn two_objects_with_one_id_are_no_duplicates_while_the_rest_is_hidden() {
    let both = QUIET.replace(
        "[id=a]\n",
        "[id=thing-0123456789abcdef0]\nacme_thing.b: Refreshing state... [id=thing-0123456789abcdef0]\n",
    );
    assert!(folder(&[both]).analyze("").findings().is_empty());
}

#[test]
fn an_apply_that_prints_no_plan_is_no_recurring_change() {
    let blind = format!("acme_thing.a: Refreshing state... [id=a]\n{}", applying("acme_thing.a", "a"));
    let ran = folder(&vec![blind; 4]).analyze("");
    assert_eq!((ran.alarms().len(), runs(&ran)), (0, vec![4.into()]));
}

#[test]
fn a_refused_creation_names_the_resource_whose_id_it_would_have() {
    let refused = |held: &str| {
        let create = "  # acme_record.b will be created\n  + resource \"acme_record\" \"b\" {\n      + name = \"www\"\n      + zone = \"example\"\n    }\n";
        let error = "acme_record.b: Creating...\n│ Error: it already exists\n│   with acme_record.b,\n";
        folder(&vec![log(&[("acme_record.a", held)], create, (1, 0), error); 2]).analyze("").alarms()
    };
    assert_eq!(refused("example/www"), ["perpetual duplicate-owner confirmed active acme_record.a acme_record.b"]);
    assert!(refused("example/mail").is_empty());
}

#[test]
fn damage_is_named_by_its_line_and_the_rest_is_used() {
    let mut logs = conflict("core");
    let whole = logs[0].clone();
    for (damaged, said) in [
        (whole[..whole.find("        ]").unwrap()].to_owned(), "4.log:6: this block is cut off"),
        (whole[..whole.find("Plan:").unwrap()].to_owned(), "4.log:4: this plan stops before its summary"),
        (whole.replace("1 to change", "2 to change"), "4.log:16: the plan has other changes"),
    ] {
        logs.truncate(4);
        logs.push(damaged);
        let ran = folder(&logs).analyze("");
        assert!(ran.err.contains(said) && ran.summary() == [CONFLICT], "{}{:?}", ran.err, ran.summary());
    }
}

#[test]
fn a_run_in_both_forms_counts_once() {
    let folder = Folder::new();
    folder.copy("tests/fixtures/printed/terraform-1.15", "plans");
    assert_eq!(runs(&folder.analyze("")), [3]);
    std::fs::remove_file(folder.path("plans/2.json")).unwrap();
    assert_eq!(runs(&folder.analyze("")), [3]);
}

#[test]
fn nothing_else_of_a_log_is_kept_and_its_values_are_redacted() {
    let noise = "export TOKEN=CANARY-1\nacme_thing.a (local-exec): CANARY-2\n";
    let log = changing("~ password = \"CANARY-3-live\" -> \"CANARY-4-wanted\"", true)
        .replace("\nPlan:", &format!("{noise}Plan:"));
    let folder = folder(&vec![format!("{noise}{log}│ Error: CANARY-5\n"); 3]);
    for line in ["analyze plans", "explain acme_thing.a plans", "record plans", "analyze --format json"] {
        let ran = folder.run(line);
        assert!(ran.code != 1 && !(ran.out + &ran.err).contains("CANARY"), "{line}");
    }
    let objects = files(&folder.path(".tfflap/runs"));
    let plain = |bytes: &[u8]| String::from_utf8(zstd::decode_all(&bytes[8..]).unwrap()).unwrap();
    assert!(objects.len() == 6 && objects.iter().all(|(_, bytes)| !plain(bytes).contains("CANARY")));
}

#[test]
fn a_patch_is_made_only_of_what_is_printed_whole() {
    let fix = |line: &str, argument: &str| {
        let folder = folder(&vec![changing(line, true); 3]);
        folder.write("config/main.tf", format!("resource \"acme_thing\" \"a\" {{\n  {argument}\n}}\n"));
        folder.run("fix plans --config config --unsafe").out
    };
    assert!(fix("~ mode = \"FAST\" -> \"fast\"", "mode = \"fast\"").contains("+  mode = \"FAST\""));
    let document = "~ spec = jsonencode(\n  ~ {\n  ~ a = \"X\" -> \"x\"\n  # (2 unchanged attributes hidden)\n  }\n  )";
    assert_eq!(fix(document, "spec = file(\"spec.json\")"), "");
}

#[test]
fn a_wrapped_id_and_a_frame_in_another_code_page_are_read() {
    let is_same = |change: fn(&str) -> String, logs: Vec<String>| {
        let story = |logs: &[String]| folder(logs).analyze("").findings();
        assert!(!story(&logs).is_empty());
        assert_eq!(story(&Vec::from_iter(logs.iter().map(|log| change(log)))), story(&logs));
    };
    is_same(|log| log.replace("[id=team-0123", "[id=team-01\n23"), conflict("core"));
    let failure = "acme_thing.a: Modifying... [id=a]\n╷\n│ Error: refused\n│ \n│   with acme_thing.a,\n╵\n";
    is_same(|log| log.replace('│', "Γöé"), vec![changing("~ size = 1 -> 2", false) + failure; 3]);
}

#[test]
fn a_time_that_the_source_now_makes_once_is_mended() {
    let logs: Vec<_> = (1..4)
        .map(|day| changing(&format!("~ at = \"2026-01-0{day}T00:00:00Z\" -> (known after apply)"), true))
        .collect();
    let status = |value: &str| {
        let source = format!(
            "resource \"acme_thing\" \"a\" {{\n  at = {value}\n}}\nresource \"terraform_data\" \"once\" {{}}\n"
        );
        folder(&logs).write("src/main.tf", source).analyze("--config src").findings()[0]["status"].clone()
    };
    assert_eq!(["timestamp()", "terraform_data.once.input"].map(status), ["active", "mended"]);
}

#[test]
fn plans_in_an_archive_are_not_passed_over_in_silence() {
    let mut archive = tar::Builder::new(Vec::new());
    archive.append_dir_all(".", crate::support::project("snapshots/sg-inline-vs-rule")).unwrap();
    let ran = Folder::new().write("all.tar", archive.into_inner().unwrap()).run("analyze all.tar");
    assert!(ran.code == 1 && ran.err.contains("Unpack it"), "{}", ran.err);
}
