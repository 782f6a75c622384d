//! The patches of `fix`, and where it makes none. `scenarios/prove` runs the patches live.

use std::process::Command;

use serde_json::{Value as Json, json};

use crate::support::{Folder, Plan, Ran, files, finish};

mod callers;
mod owners;
mod safety;
mod values;

const FIX: &str = "fix plans --config config --unsafe";

fn scenario(name: &str) -> Folder {
    let folder = Folder::new();
    folder.copy(&format!("snapshots/{name}"), "plans").copy(&format!("scenarios/{name}/config"), "config");
    folder
}

fn source(folder: &Folder) -> String {
    std::fs::read_to_string(folder.path("config/main.tf")).unwrap()
}

fn replace(folder: &Folder, old: &str, new: &str) {
    assert!(source(folder).contains(old), "no {old}");
    folder.write("config/main.tf", source(folder).replacen(old, new, 1));
}

fn append(folder: &Folder, text: &str) {
    folder.write("config/main.tf", source(folder) + text);
}

fn write(folder: &Folder) -> Ran {
    folder.run(&format!("{FIX} --write"))
}

/// The source after `--write`, which must leave nothing more to patch.
fn written(folder: &Folder) -> String {
    let ran = write(folder);
    assert!(ran.code == 0 && ran.out.is_empty() && ran.err.contains("Changed"), "{}", ran.err);
    assert_eq!(folder.run(FIX).out, "");
    source(folder)
}

fn git_apply(folder: &Folder) {
    folder.write("fix.patch", folder.run(FIX).out);
    let mut git = Command::new("git");
    git.current_dir(folder.path("config")).env("GIT_CEILING_DIRECTORIES", folder.path(""));
    let ran = finish(git.args(["-c", "core.autocrlf=false", "apply", "../fix.patch"]));
    assert_eq!(ran.code, 0, "{}", ran.err);
}

#[track_caller]
fn assert_refused(folder: &Folder, reason: &str) {
    let before = files(&folder.path("config"));
    for ran in [folder.run(FIX), write(folder)] {
        let said = ran.err.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(said.contains("no patch") && said.contains(reason) && said.contains(" by hand "), "{}", ran.err);
        assert_eq!((ran.code, &*ran.out), (0, ""));
    }
    assert_eq!(files(&folder.path("config")), before);
}

/// Four runs with the same changes.
fn repeating(plan: Plan, source: &str) -> Folder {
    let folder = Folder::of(vec![plan; 4]);
    folder.write("config/main.tf", source);
    folder
}

/// Something outside keeps changing a value, to another each time.
fn drifting(value: impl Fn(&str) -> Json, source: &str) -> Folder {
    let plan = |live| Plan::new().revert("acme_thing.a", value(live), value("ours"));
    let folder = Folder::of(["one", "two", "three", "four"].map(plan));
    folder.write("config/main.tf", source);
    folder
}

fn tagged(source: &str) -> Folder {
    drifting(|owner| json!({"id": "a", "tags": {"Owner": Some(owner).filter(|owner| *owner != "ours")}}), source)
}

fn thing(body: &str) -> String {
    format!("resource \"acme_thing\" \"a\" {{\n{body}}}\n")
}

fn upper_cased(address: &str) -> Plan {
    Plan::new().update(address, json!({"id": "a", "mode": "FAST"}), json!({"id": "a", "mode": "fast"}))
}

const MODE: &str = "  mode = \"fast\"\n";

fn call(name: &str, source: &str) -> String {
    format!("module \"{name}\" {{\n  source = \"{source}\"\n}}\n")
}

#[test]
fn each_patch_applies_and_is_what_write_does() {
    // The emulator makes up new ids for every recording.
    let ids = regex::Regex::new(r"\b(sg|rtb)-[0-9a-f]+").unwrap();
    for name in [
        "sg-inline-vs-rule",
        "sg-terraform-0-12",
        "route-inline-vs-standalone",
        "snowflake-all-vs-usage",
        "snowflake-same-privilege",
        "postgres-normalized-values",
        "external-tag-bot",
        "postgres-role-vs-grant-role",
        "acm-wildcard-overwrite",
        "acm-wildcard-create-fails",
        "sg-through-modules",
        "s3-two-bucket-policies",
        "postgres-two-grants",
        "ec2-tag-vs-tags",
        "timestamp-through-locals",
    ] {
        let folder = scenario(name);
        let ran = folder.run(FIX);
        insta::assert_snapshot!(name, ids.replace_all(&format!("{}\n{}", ran.out, ran.err), "$1-ID"));
        git_apply(&folder);
        assert_eq!(source(&folder), written(&scenario(name)), "{name}");
    }
}

#[test]
fn a_step_names_its_workspace_if_there_are_several() {
    let ran = scenario("sg-across-workspaces").run(FIX);
    assert!(ran.out.starts_with("--- a/network/main.tf\n") && ran.err.contains("In network: Apply."), "{}", ran.err);
}

#[test]
fn a_healthy_history_gets_no_patch() {
    let ran = scenario("healthy-sg-mutual-rules").run(FIX);
    assert_eq!((ran.code, &*ran.out, ran.err.trim()), (0, "", "There is no problem to fix."));
}

#[test]
fn line_endings_and_a_byte_order_mark_are_kept() {
    let windows = |text: String| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for name in ["sg-inline-vs-rule", "external-tag-bot", "postgres-normalized-values"] {
        let (wanted, [one, other]) = (windows(written(&scenario(name))), [name; 2].map(scenario));
        for folder in [&one, &other] {
            folder.write("config/main.tf", windows(source(folder)));
        }
        assert_eq!(written(&one), wanted);
        write(&one);
        assert_eq!(source(&one), wanted);
        git_apply(&other);
        assert_eq!(source(&other), wanted);
    }
}

#[cfg(unix)]
#[test]
fn writing_keeps_permissions_and_leaves_no_other_file() {
    use std::os::unix::fs::PermissionsExt;
    let folder = scenario("external-tag-bot");
    let path = folder.path("config/main.tf");
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o664)).unwrap();
    written(&folder);
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o664);
    assert_eq!(files(&folder.path("config")).len(), 2);
}

#[test]
fn a_file_with_spaces_in_its_name_and_no_last_newline_is_patched() {
    let folder = tagged("");
    folder.write("config/my things.tf", thing("").trim_end());
    // The tab is what `patch` needs.
    assert!(folder.run(FIX).out.starts_with("--- a/my things.tf\t\n+++ b/my things.tf\t\n"));
    git_apply(&folder);
    assert!(std::fs::read_to_string(folder.path("config/my things.tf")).unwrap().contains("ignore_changes"));
}

#[test]
fn one_finding_can_be_picked() {
    let folder = scenario("postgres-normalized-values");
    let findings = folder.analyze("--config config").findings();
    let database = findings.iter().find(|each| each["roots"][0]["address"] == "postgresql_database.app").unwrap();
    let patch = folder.run(&format!("{FIX} --finding {}", &database["id"].as_str().unwrap()[..6])).out;
    assert_eq!(patch.lines().filter(|line| line.starts_with("+ ")).collect::<Vec<_>>(), ["+  encoding = \"UTF8\""]);
    let ran = folder.run(&format!("{FIX} --finding nothing"));
    assert!(ran.code == 1 && ran.err.contains("no active finding has the id nothing"), "{}", ran.err);
}

#[test]
fn ignore_changes_is_merged_into_any_lifecycle() {
    let bodies = [
        "  lifecycle {}\n",
        "  lifecycle { prevent_destroy = true } # why\n",
        "  lifecycle { ignore_changes = [size] }\n",
        "  lifecycle {\n    prevent_destroy = true # why\n    # more\n  }\n",
        "  lifecycle {\n    ignore_changes  = [size] # why\n    prevent_destroy = true   # how\n  }\n",
        "  lifecycle {\n    ignore_changes = [ # why\n      # first\n      size, # how\n      name\n    ]\n  }\n",
        "  lifecycle {\n    ignore_changes = [/* why\n    */ size]\n  }\n",
        "  lifecycle {\n    ignore_changes = []\n  }\n",
        "  lifecycle {\n    ignore_changes = [\n      # size,\n    ]\n  }\n",
    ];
    let sources = bodies.map(thing).into_iter().chain(["resource \"acme_thing\" \"a\" { size = 1 }\n".to_owned()]);
    insta::assert_snapshot!(sources.map(|source| written(&tagged(&source))).collect::<Vec<_>>().join("\n"));
}

#[test]
fn what_is_ignored_already_is_not_added() {
    for ignored in ["all", "[tags]", "[tags[\"Owner\"]]"] {
        let folder = tagged(&thing(&format!("  lifecycle {{\n    ignore_changes = {ignored}\n  }}\n")));
        let ran = folder.run(FIX);
        assert_eq!((ran.code, &*ran.out), (0, ""), "{ignored}");
    }
}

#[test]
fn a_key_is_never_written_as_a_template() {
    let folder = drifting(|value| json!({"id": "a", "tags": {"${a}%{b}\"": value}}), &thing("  tags = var.tags\n"));
    assert!(written(&folder).contains(r#"[tags["$${a}%%{b}\""]]"#), "{}", source(&folder));
}

#[test]
fn a_nested_block_is_indexed_only_where_it_is_known_to_be_a_list() {
    let with = |nesting: Option<&str>| {
        let folder = drifting(
            |size| json!({"id": "a", "disk": [{"size": size}]}),
            &thing("  disk {\n    size = \"ours\"\n  }\n"),
        );
        let disk =
            json!({"nesting_mode": nesting, "block": {"attributes": {"size": {"type": "string", "optional": true}}}});
        let resources = json!({"acme_thing": {"block": {"block_types": {"disk": disk}}}});
        let schema = json!({"format_version": "1.0", "provider_schemas": {"acme": {"resource_schemas": resources}}});
        nesting.map(|_| folder.write("plans/schema.json", schema.to_string()));
        folder
    };
    assert!(written(&with(Some("list"))).contains("ignore_changes = [disk[0].size]"));
    assert_refused(&with(Some("set")), "is a set");
    assert_refused(&with(None), "--verify");
}

#[test]
fn aligning_comments_leaves_strings_alone() {
    let link = "  link = \"${format(\"https://%s#top\", var.host)}/\"\n";
    let folder = repeating(upper_cased("acme_thing.a"), &thing(&format!("  mode = \"fast\" # why\n{link}")));
    assert_eq!(written(&folder), thing(&format!("  mode = \"FAST\" # why\n{link}")));
}

#[test]
fn a_local_is_edited_only_if_nothing_else_uses_it() {
    let text = format!("locals {{\n{MODE}}}\n{}", thing("  mode = local.mode\n"));
    let folder = || repeating(upper_cased("acme_thing.a"), &text);
    assert_eq!(written(&folder()), text.replace("fast", "FAST"));
    let converted = text.replace("= local.mode", "= upper(local.mode)");
    assert_eq!(written(folder().write("config/out.tf", "output \"o\" { value = local.mode }")), converted);
    let in_json = r#"{"output": {"o": {"value": "${local.mode}"}}}"#;
    assert_eq!(written(folder().write("config/out.tf.json", in_json)), converted);
}

#[test]
fn a_module_is_edited_only_if_all_its_instances_need_it() {
    let with = |live: &str| {
        let (address, value) = ("module.b.acme_thing.a", |mode| json!({"id": "b", "mode": mode}));
        let plan = upper_cased("module.a.acme_thing.a");
        let plan = if live == "fast" {
            plan.keep(address, value(live))
        } else {
            plan.update(address, value(live), value("fast"))
        };
        let folder = repeating(plan, &(call("a", "./m") + &call("b", "./m")));
        folder.write("config/m/main.tf", thing(MODE));
        folder
    };
    assert_eq!(with("FAST").run(FIX).out.matches("+  mode = \"FAST\"").count(), 1);
    assert_refused(&with("fast"), "also declares module.b.acme_thing.a");
    assert_refused(&with("Fast"), "also declares module.b.acme_thing.a");
}

#[test]
fn source_that_belongs_to_others_is_not_edited() {
    let calling = |source| repeating(upper_cased("module.m.acme_thing.a"), &call("m", source));
    let manifest = r#"{"Modules": [{"Key": "m", "Source": "acme/m/any", "Dir": ".terraform/modules/m"}]}"#;
    let folder = calling("acme/m/any");
    folder.write("config/.terraform/modules/modules.json", manifest);
    assert_refused(folder.write("config/.terraform/modules/m/main.tf", thing(MODE)), "downloaded module");
    assert_refused(calling("../m").write("m/main.tf", thing(MODE)), "outside --config");
}

#[cfg(unix)]
#[test]
fn a_linked_file_is_not_edited() {
    let folder = repeating(upper_cased("acme_thing.a"), "");
    folder.write("config/common/thing.tf", thing(MODE));
    std::os::unix::fs::symlink("common/thing.tf", folder.path("config/thing.tf")).unwrap();
    assert_refused(&folder, "linked file");
}

#[test]
fn an_overridden_block_is_not_edited() {
    let folder = || repeating(upper_cased("acme_thing.a"), &thing(MODE));
    assert_refused(folder().write("config/override.tf", thing(MODE)), "override file");
    let in_json = r#"{"resource": {"acme_thing": {"a": {"mode": "fast"}}}}"#;
    assert_refused(folder().write("config/override.tf.json", in_json), "override file");
}

#[test]
fn a_sensitive_value_is_not_rewritten() {
    let value = |mode| json!({"id": "a", "mode": mode});
    let plan = Plan::new().update("acme_thing.a", value("OPEN-SESAME"), value("open-sesame"));
    let plan = plan.with("/change/before_sensitive", json!({"mode": true}));
    let folder =
        repeating(plan.with("/change/after_sensitive", json!({"mode": true})), &thing("  mode = \"open-sesame\"\n"));
    assert_refused(&folder, "sensitive value");
    assert!(!folder.run(FIX).err.to_lowercase().contains("sesame"));
}

#[test]
fn a_secret_near_the_edit_is_never_printed() {
    let with_gap = |gap: &str| {
        repeating(upper_cased("acme_thing.a"), &thing(&format!("  password = \"open-sesame\"\n{gap}{MODE}")))
    };
    let (apart, adjacent) = (with_gap("\n"), with_gap(""));
    for ran in [apart.run(FIX), adjacent.run(FIX)] {
        assert!(!(ran.out + &ran.err).contains("sesame"));
    }
    git_apply(&apart);
    assert!(source(&apart).contains("FAST"));
    assert!(adjacent.run(FIX).err.contains("--write"));
    assert!(written(&adjacent).contains("FAST"));
}

#[test]
fn moved_blocks_keep_their_comments_and_take_free_names() {
    let folder = scenario("sg-inline-vs-rule");
    replace(&folder, "  ingress {\n", "  # Above.\n  ingress { # Opening.\n    # Inside.\n");
    replace(&folder, "\"tcp\"\n", "\"${trimsuffix(\"tcp//\", \"//\")}\" // Beside.\n");
    replace(&folder, "  }\n", "  } # Closing.\n");
    folder.write("config/more.tf", "resource \"aws_security_group_rule\" \"web_ingress_1\" {}\n");
    let text = written(&folder);
    let moved = &text[text.find("# Above").unwrap()..text.find("\nimport").unwrap()];
    insta::assert_snapshot!(moved);
}

#[test]
fn an_import_names_the_region_that_the_owner_sets() {
    let folder = scenario("route-inline-vs-standalone");
    replace(&folder, "  route {", "  region = \"us-east-1\"\n\n  route {");
    assert!(written(&folder).contains("_0.0.0.0/0@us-east-1\""));
}

#[test]
fn entries_that_something_reads_are_not_moved() {
    let folder = scenario("sg-inline-vs-rule");
    append(&folder, "output \"rules\" { value = aws_security_group.web.ingress }\n");
    let ran = folder.run("fix plans --config config");
    assert!(ran.out.is_empty() && ran.err.contains("refers to its ingress"), "{}", ran.err);
}

#[test]
fn an_inline_rule_that_is_also_standalone_is_not_moved() {
    let with = |kind: &str, mut twin: Json| {
        let inline = json!({"from_port": 53, "to_port": 53, "protocol": "tcp", "cidr_blocks": ["10.0.0.0/8"]});
        let other = json!({"security_group_id": "sg-1", "type": "ingress", "from_port": 1, "to_port": 1, "protocol": "tcp", "self": true});
        for (name, value) in [("security_group_id", json!("sg-1")), ("from_port", json!(53)), ("to_port", json!(53))] {
            twin[name] = value;
        }
        let plan = Plan::new()
            .keep("aws_security_group.a", json!({"id": "sg-1", "ingress": [inline]}))
            .create("aws_security_group_rule.other", other)
            .keep(&format!("{kind}.twin"), twin);
        let folder = Folder::of([plan]);
        let rule = "from_port = 53\nto_port = 53\nprotocol = \"tcp\"\ncidr_blocks = [\"10.0.0.0/8\"]\n";
        folder.write("config/main.tf", format!("resource \"aws_security_group\" \"a\" {{\ningress {{\n{rule}}}\n}}\n"));
        for (kind, name) in [("aws_security_group_rule", "other"), (kind, "twin")] {
            append(&folder, &format!("resource \"{kind}\" \"{name}\" {{ security_group_id = \"sg-1\" }}\n"));
        }
        folder
    };
    let classic = |kind, protocol| {
        let twin = json!({"type": kind, "protocol": protocol, "cidr_blocks": ["192.0.2.0/24", "10.0.0.0/8"]});
        with("aws_security_group_rule", twin)
    };
    assert_refused(&classic("ingress", "tcp"), "twin may declare the same entry");
    let twin = json!({"ip_protocol": "6", "cidr_ipv4": "10.0.0.0/8"});
    assert_refused(&with("aws_vpc_security_group_ingress_rule", twin), "twin may declare the same entry");
    for different in [classic("ingress", "udp"), classic("egress", "tcp")] {
        assert!(written(&different).contains("sg-1_ingress_tcp_53_53_10.0.0.0/8"));
    }
}

/// Validation records for these names, each in the module before it.
fn records(names: &[(&str, &str)], condition: &str) -> Folder {
    let record = |plan: Plan, (module, name): &(&str, &str)| {
        let value =
            json!({"zone_id": module, "name": format!("_x.{}", name.trim_start_matches("*.")), "type": "CNAME"});
        plan.keep(&format!("module.{module}.aws_route53_record.v[\"{name}\"]"), value)
    };
    let folder = repeating(names.iter().fold(Plan::new(), record), &(call("a", "./m") + &call("b", "./m")));
    let for_each = format!("{{ for o in var.options : o.name => o{condition} }}");
    folder
        .write("config/m/main.tf", format!("resource \"aws_route53_record\" \"v\" {{\n  for_each = {for_each}\n}}\n"));
    folder
}

#[test]
fn two_wildcards_in_one_block_give_one_condition() {
    let names = [("a", "a.test"), ("a", "*.a.test"), ("a", "b.test"), ("a", "*.b.test"), ("a", "*.c.test")];
    let folder = records(&names, " if o.x || o.y");
    let ran = folder.run(FIX);
    let condition = r#"o if (o.x || o.y) && o.name != "*.a.test" && o.name != "*.b.test" }"#;
    assert!(ran.out.contains(condition), "{}{}", ran.out, ran.err);
    // An apply after forgetting only one would delete the other's record.
    let commands: Vec<_> = ran.err.lines().filter_map(|line| line.trim().strip_prefix("$ terraform ")).collect();
    assert_eq!(commands.iter().map(|command| &command[..5]).collect::<Vec<_>>(), ["state", "state", "apply"]);
    written(&folder);
}

#[test]
fn a_wildcard_stays_if_another_instance_of_the_module_needs_it() {
    let pair = [("a", "a.test"), ("a", "*.a.test")];
    let with = |more: &[(&str, &str)]| records(&[&pair, more].concat(), "");
    assert_refused(&with(&[("b", "*.a.test")]), r#"also declares module.b.aws_route53_record.v["*.a.test"]"#);
    for harmless in [&[("b", "*.b.test")][..], &[("b", "a.test"), ("b", "*.a.test")]] {
        assert!(with(harmless).run(FIX).out.contains(r#"=> o if o.name != "*.a.test" }"#));
    }
}

#[test]
fn a_store_gives_the_patch_of_the_raw_files() {
    let folder = scenario("sg-inline-vs-rule");
    assert_eq!(folder.run("record plans").code, 0);
    let ran = folder.run("fix --store .tfflap --config config");
    assert!(ran.out.contains("+import {"), "{}", ran.err);
    assert_eq!(ran.out, folder.run(FIX).out);
}

fn printed_hcl(folder: &Folder, flags: &str) -> Vec<Json> {
    folder.analyze(flags).findings().iter().map(|finding| finding["fix"]["hcl"].clone()).collect()
}

#[test]
fn hcl_is_printed_only_where_fix_would_write_it() {
    let folder = scenario("sg-inline-vs-rule");
    assert!(printed_hcl(&folder, "--config config")[0].as_str().unwrap().contains("import {"));
    assert_eq!(printed_hcl(&folder, ""), [Json::Null]);

    // Only prod is in view, and its import would destroy the rule in dev's plan.
    let declared = |name| format!("[[workspace]]\nname = \"{name}\"\ndir = \"config\"\n");
    folder.write("tfflap.toml", declared("dev") + &declared("prod"));
    assert_eq!(printed_hcl(&folder, "--config config"), [Json::Null]);
    assert!(!folder.run("explain aws_security_group.web plans --config config").out.contains("import {"));
}

#[test]
fn no_literal_is_printed_for_one_instance_of_a_block() {
    let plan = upper_cased("acme_thing.a[0]").keep("acme_thing.a[1]", json!({"id": "b", "value": "other"}));
    let source = thing("  count = 2\n  value = var.values[count.index]\n");
    assert_eq!(printed_hcl(&repeating(plan, &source), "--config config"), [Json::Null]);
}

#[test]
fn ignoring_a_declared_value_must_be_asked_for() {
    let declared = drifting(|value| json!({"id": "a", "size": value}), &thing("  size = \"ours\"\n"));
    let refused = declared.run("fix plans --config config");
    assert!(refused.out.is_empty() && refused.err.contains("--unsafe"), "{}", refused.err);
    assert_eq!(printed_hcl(&declared, "--config config"), [Json::Null]);
    assert!(declared.run(FIX).out.contains("ignore_changes = [size]"));

    let undeclared = scenario("external-tag-bot").run("fix plans --config config");
    assert!(undeclared.out.contains("ignore_changes"), "{}", undeclared.err);
}
