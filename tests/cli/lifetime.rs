//! A finding is one problem for its whole life: its id, its folding, its mending, and what comes before it.

use std::process::Command;

use serde_json::{Value as Json, json};

use crate::job::server;
use crate::support::{Folder, Plan, Ran, files, finish, project};

/// A store that gets one plan a night.
struct Job {
    folder: Folder,
    nights: usize,
}

impl Job {
    fn new() -> Self {
        let folder = Folder::new();
        folder.write("tfflap.toml", "stale_after = \"99years\"");
        Self { folder, nights: 0 }
    }

    /// The key is that of the store in the fixtures.
    fn command(&self, line: &str) -> Command {
        let mut command = self.folder.command(line);
        command.env("TFFLAP_KEY", "fixture");
        command
    }

    fn run(&self, line: &str) -> Ran {
        finish(&mut self.command(line))
    }

    fn record(&mut self, plans: &[&Plan], flags: &str) -> &Self {
        for plan in plans {
            self.folder.write("plan.json", (*plan).clone().on_day(self.nights).to_string());
            assert_eq!(self.run(&format!("record plan.json -w prod {flags}")).code, 0);
            self.nights += 1;
        }
        self
    }

    fn analyze(&self, flags: &str) -> Ran {
        self.run(&format!("analyze --format json --fail-on new {flags}"))
    }

    /// Advances the baseline, and returns the lines of the webhook's message about alarms.
    fn announce(&self, flags: &str) -> Vec<String> {
        let (url, messages) = server(&[200]);
        let mut command = self.command(&format!("analyze --advance-baseline {flags}"));
        let ran = finish(command.env("TFFLAP_WEBHOOK_URL", url));
        assert_ne!(ran.code, 1, "{}", ran.err);
        let blocks = messages.try_iter().flat_map(|message| message["blocks"].as_array().unwrap().clone());
        let lines = blocks.map(|block| block["text"]["text"].as_str().unwrap().to_owned());
        lines.filter(|line| line.contains(" · ")).collect()
    }
}

const NO_NEWS: [&str; 0] = [];

fn id(ran: &Ran) -> String {
    ran.findings()[0]["id"].as_str().unwrap().to_owned()
}

/// The API gives these settings back in capitals.
fn respelled(address: &str, names: &[&str]) -> Plan {
    let value = |spelling: &str| {
        let setting = |name: &str| (name.to_owned(), json!(if names.contains(&name) { spelling } else { "utf8" }));
        json!({"id": "db", "settings": Json::from_iter(["client", "server"].map(setting))})
    };
    Plan::new().update(address, value("UTF8"), value("utf8"))
}

fn scanned(addresses: &[&str], stamp: usize) -> Plan {
    addresses.iter().fold(Plan::new(), |plan, address| {
        let live = json!({"id": address, "tags": {"Scanned": format!("{address} {stamp}")}});
        plan.revert(address, live, json!({"id": address, "tags": {}}))
    })
}

#[test]
fn an_id_outlives_a_move_that_has_slid_out_of_the_window() {
    let (old, new) = (respelled("acme_db.old", &["client"]), respelled("acme_db.new", &["client"]));
    let mut job = Job::new();
    assert_eq!(job.record(&[&old, &old], "--applied").announce("").len(), 1);
    let first = id(&job.analyze(""));
    for plan in [&new.clone().with("/previous_address", json!("acme_db.old")), &new, &new] {
        assert_eq!(job.record(&[plan], "--applied").announce("--last 2"), NO_NEWS);
    }
    job.run("prune --keep-last 2");
    assert_eq!(id(&job.analyze("")), first);
    assert_eq!(id(&job.run(&format!("explain {first} --format json"))), first);
    job.folder.write("tfflap.toml", format!("[[ignore]]\nid = \"{first}\"\nreason = \"known\""));
    assert_eq!(job.analyze("").json()["ignored"][0]["id"], first);
}

#[test]
fn an_id_outlives_its_first_attribute_which_is_then_another_problem() {
    let [first, both, second] =
        [&["client"][..], &["client", "server"], &["server"]].map(|names| respelled("acme_db.a", names));
    let mut job = Job::new();
    let known = id(&job.record(&[&first, &first], "--applied").analyze("--accept"));
    for plan in [&both, &both, &second, &second] {
        assert_eq!(job.record(&[plan], "--applied").announce("--last 2"), NO_NEWS);
        assert_eq!(id(&job.analyze("--last 2")), known);
    }
    let ran = job.record(&[&first, &first], "--applied").analyze("--last 2");
    assert!(ran.code == 2 && id(&ran) != known, "{}", ran.out);
}

#[test]
fn accepting_one_problem_does_not_hide_another_of_the_same_attribute() {
    let (first, second) = (respelled("acme_db.a", &["client"]), respelled("acme_db.a", &["server"]));
    let mut job = Job::new();
    assert_eq!(job.record(&[&first, &first], "--applied").analyze("--accept").code, 0);
    let lines = job.record(&[&second, &second], "--applied").announce("");
    assert!(lines.len() == 2 && lines[0].starts_with("NEW") && lines[1].starts_with("RESOLVED"), "{lines:?}");
}

#[test]
fn the_first_releases_baseline_keeps_its_ids_and_has_no_news() {
    let job = Job::new();
    for (name, bytes) in files(&project("tests/fixtures/store-1")) {
        job.folder.write(&format!(".tfflap/{name}"), bytes);
    }
    let before = job.analyze("");
    assert_eq!(
        before.json()["baseline"]["problems"],
        json!({"new": 0, "ongoing": before.alarms().len(), "resolved": 0})
    );
    assert_eq!(job.announce(""), NO_NEWS);
    assert_eq!(job.analyze("").findings(), before.findings());
}

#[test]
fn a_baseline_that_knows_only_ids_is_migrated_once_and_announces_nothing() {
    let plan = respelled("acme_db.a", &["client"]);
    let folder = Folder::of([plan.clone(), plan]);
    let first = blake3::hash(b"default\nacme_db.a\nsettings").to_hex()[..10].to_owned();
    assert_ne!(id(&folder.analyze("")), first);
    let alarm = json!({"id": first, "verdict": "perpetual", "title": "It is back.", "workspaces": ["default"]});
    let note = json!({"known": [alarm], "announced": [alarm], "announced_unplanned": true}).to_string();
    let (path, head) = (".tfflap/baselines/nightly/default", b"tfflap\0\x01");
    folder.run("record plans");
    folder.write(path, [&head[..], &zstd::encode_all(note.as_bytes(), 0).unwrap()].concat());
    for _ in 0..2 {
        // Any message would fail, as nothing listens there.
        let mut advance = folder.command("analyze --advance-baseline --fail-on new --format json");
        let ran = crate::support::finish(advance.env("TFFLAP_WEBHOOK_URL", "http://127.0.0.1:1/"));
        assert_eq!((ran.code, id(&ran), &ran.findings()[0]["baseline"]), (0, first.clone(), &json!("ongoing")));
        let stored = zstd::decode_all(&std::fs::read(folder.path(path)).unwrap()[head.len()..]).unwrap();
        assert!(serde_json::from_slice::<Json>(&stored).unwrap()["known"][0]["keys"][0].is_string());
    }
}

#[test]
fn an_ignore_by_attribute_looks_at_every_change() {
    let code = |script: &str| {
        let night = |stamp: usize| {
            let tags = Json::from_iter((0..12).map(|at| (format!("scan_{at}"), json!(format!("s{stamp}")))));
            let live = json!({"tags": tags, "user_script": script.replace('N', &stamp.to_string())});
            Plan::new().revert("acme_vm.a", live, json!({"tags": {}, "user_script": "serve"}))
        };
        let entry = "[[ignore]]\naddress = \"acme_vm.a\"\nattribute = \"tags.scan_*\"\nreason = \"the scanner\"";
        Folder::of((0..4).map(night)).write("tfflap.toml", entry).analyze("--applied").code
    };
    assert_eq!([code("serve"), code("serve --debug N")], [0, 2]);
}

#[test]
fn one_scanner_is_one_entry_one_count_and_one_line() {
    let (two, three) = (["acme_net.a", "acme_net.b"], ["acme_net.a", "acme_net.b", "acme_disk.c"]);
    let mut job = Job::new();
    let lines = job.record(&[&scanned(&two, 1), &scanned(&two, 2), &scanned(&two, 3)], "--applied").announce("");
    assert!(lines.len() == 1 && lines[0].contains("the same in 1 more"), "{lines:?}");
    job.record(&[&scanned(&three, 4), &scanned(&three, 5), &scanned(&three, 6)], "--applied");
    assert_eq!(job.analyze("").findings().len(), 3);
    for format in ["text", "markdown", "html"] {
        let out = job.run(&format!("analyze --format {format}")).out;
        let signs = ["1 problem (", "1 new, 0 ongoing", "acme_net.a 6", "acme_net.b 6", "acme_disk.c 6"];
        let words = out.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(signs.iter().all(|sign| words.contains(sign)) && out.matches("ongoing").count() >= 3, "{out}");
    }
    let lines = job.announce("");
    assert!(lines.len() == 1 && lines[0].contains("ongoing in 2 more"), "{lines:?}");
}

#[test]
fn a_mended_finding_awaits_confirmation_and_is_no_news_either_way() {
    let block = |name: &str| format!("resource \"acme_db\" \"{name}\" {{\n  encoding = \"utf8\"\n}}\n");
    let planned = |name: &str| json!({"address": format!("acme_db.{name}"), "mode": "managed", "provider_config_key": "acme", "type": "acme_db", "name": name, "expressions": {"encoding": {"constant_value": "utf8"}}});
    let mut plan = Plan::new().update("acme_db.a", json!({"encoding": "UTF8"}), json!({"encoding": "utf8"}));
    plan.0["configuration"] = json!({"root_module": {"resources": [planned("a"), planned("b")]}});
    let mut job = Job::new();
    job.folder.write("broken/main.tf", block("a") + &block("b")).write("mended/main.tf", block("b"));
    assert_eq!(job.record(&[&plan, &plan], "--applied").announce("--config broken").len(), 1);
    assert_eq!(job.analyze("--config mended").findings()[0]["status"], "mended");
    let advice = job.analyze("--config broken").findings()[0]["fix"]["summary"].as_str().unwrap()[..20].to_owned();
    for format in ["text", "markdown", "html", "sarif", "junit"] {
        let ran = job.run(&format!("analyze --config mended --format {format}"));
        assert_eq!((ran.code, &*ran.err), (0, ""));
        assert!(ran.out.contains("awaiting confirmation") && !ran.out.contains(&advice), "{}", ran.out);
    }
    assert_eq!([job.announce("--config mended"), job.announce("--config broken")], [NO_NEWS; 2]);
    let settled = Plan::new().keep("acme_db.a", json!({"encoding": "UTF8"}));
    assert!(job.record(&[&settled, &settled], "").announce("")[0].starts_with("RESOLVED"));
}

#[test]
fn an_alarm_whose_proof_has_slid_out_of_the_window_is_not_resolved() {
    let (plan, mut job) = (Plan::new().update("acme_db.a", json!({"size": 1}), json!({"size": 2})), Job::new());
    assert_eq!(job.record(&[&plan, &plan], "--applied").announce("").len(), 1);
    assert_eq!(job.record(&[&plan, &plan], "").announce("--last 2"), NO_NEWS);
    assert_eq!(job.announce(""), NO_NEWS);
}

#[test]
fn accept_covers_what_the_first_plan_changes_and_nothing_else() {
    let mut job = Job::new();
    assert_eq!(job.record(&[&scanned(&["acme_net.a"], 1)], "--applied").analyze("--accept").alarms(), NO_NEWS);
    for stamp in 2..5 {
        assert_eq!(job.record(&[&scanned(&["acme_net.a"], stamp)], "--applied").announce(""), NO_NEWS);
    }
    assert_eq!(job.analyze("").findings()[0]["baseline"], "ongoing");

    for (later, code) in [("client", 0), ("server", 2)] {
        let (mut job, plan) = (Job::new(), respelled("acme_db.a", &[later]));
        assert_eq!(job.record(&[&respelled("acme_db.a", &["client"])], "").analyze("--accept").alarms(), NO_NEWS);
        let ran = job.record(&[&plan, &plan], "--applied").analyze("");
        assert_eq!((ran.alarms().len(), ran.code), (1, code));
    }
}

#[test]
fn an_accepted_edit_that_stayed_does_not_cover_a_later_writer() {
    let (size, mut job) = (|size: usize| json!({"id": "a", "size": size}), Job::new());
    job.record(&[&Plan::new().update("acme_db.a", size(1), size(2))], "--applied").analyze("--accept");
    assert_eq!(job.record(&[&Plan::new().keep("acme_db.a", size(2))], "").announce(""), NO_NEWS);
    let [a, b, c] = [5, 6, 7].map(|live| Plan::new().revert("acme_db.a", size(live), size(2)));
    assert_eq!(job.record(&[&a, &b, &c], "--applied").analyze("").code, 2);
}

#[test]
fn an_all_clear_lists_what_changes_and_says_what_it_did_not_see() {
    let plan = (0..150)
        .fold(Plan::new(), |plan, at| plan.update(&format!("acme_db.a[{at}]"), json!({"size": 1}), json!({"size": 2})));
    let folder = Folder::of([plan]);
    for format in ["text", "markdown", "html"] {
        let ran = folder.run(&format!("analyze plans --format {format}"));
        let signs =
            ["No problem seen", "No apply was seen", "update acme_db.a", ": size", "and 130 more", "Only a plan made"];
        assert!(ran.code == 0 && signs.iter().all(|sign| ran.out.contains(sign)), "{}", ran.out);
    }
    let latest = &folder.analyze("").json()["latest"];
    assert_eq!((latest["changes"].as_array().unwrap().len(), &latest["total"]), (100, &json!(150)));
    let landed = Plan::new().keep("acme_db.a[0]", json!({"size": 2})).on_day(1);
    let applied = folder.write("plans/1.json", landed.to_string()).run("analyze plans").out;
    assert!(applied.starts_with("No problem seen") && applied.lines().count() == 1, "{applied}");
}

#[test]
fn every_format_gives_the_other_causes() {
    let plan = Plan::new().update("acme_db.a", json!({"size": 1}), json!({"size": 2}));
    let folder = Folder::of([plan.clone(), plan]);
    assert_eq!(folder.analyze("--applied").findings()[0]["other_causes"][0]["cause"], "alternating-input");
    for format in ["text", "markdown", "html", "sarif", "junit"] {
        assert!(
            folder.run(&format!("analyze plans --applied --format {format}")).out.contains("alternating-input:"),
            "{format}"
        );
    }
}

/// One resource, whose `input` has this expression in the plan's configuration.
fn stamping(live: &str, wanted: &str, expression: Json) -> Plan {
    let value = |at: &str| json!({"id": "a", "input": {"at": at}});
    let mut plan = match live == wanted {
        true => Plan::new().keep("acme_db.a", value(live)),
        false => Plan::new().update("acme_db.a", value(live), value(wanted)),
    };
    let block = json!({"address": "acme_db.a", "mode": "managed", "type": "acme_db", "name": "a", "expressions": {"input": expression}});
    plan.0["configuration"] = json!({"root_module": {"resources": [block]}});
    plan
}

#[test]
fn an_impure_call_that_a_literal_replaces_is_one_problem_until_it_is_put_back() {
    let stamp = |day: usize| format!("2026-01-0{day}T00:00:00Z");
    let impure = |live: &str| stamping(live, "?", json!({}));
    let literal = |live: &str| stamping(live, "fixed", json!({"constant_value": {"at": "fixed"}}));
    let mut job = Job::new();
    for (name, at) in [("broken", "timestamp()"), ("mended", "\"fixed\"")] {
        job.folder.write(
            &format!("{name}/main.tf"),
            format!("resource \"acme_db\" \"a\" {{\n  input = {{ at = {at} }}\n}}\n"),
        );
    }
    let flapping = [1, 2, 3].map(|day| impure(&stamp(day)));
    assert_eq!(job.record(&flapping.each_ref(), "--applied").announce("--config broken").len(), 1);
    let id = job.analyze("--config broken").findings()[0]["id"].clone();
    let alarm = |job: &Job, flags: &str| {
        let finding = job
            .run(&format!("analyze --format json {flags}"))
            .findings()
            .into_iter()
            .find(|each| each["cause"] == "impure-value")
            .unwrap();
        assert_eq!(finding["id"], id);
        finding
    };
    assert_eq!(alarm(&job, "--config mended")["status"], "mended");
    assert_eq!(job.announce("--config mended"), NO_NEWS);

    job.record(&[&literal(&stamp(4)), &literal("fixed"), &literal("fixed")], "--applied");
    assert_eq!(alarm(&job, "--config mended")["status"], "resolved");
    assert_eq!(job.analyze("--config mended").findings().len(), 1);
    assert_eq!(alarm(&job, "--config mended --until 2026-01-03")["status"], "active");

    job.record(&[&impure("fixed"), &impure(&stamp(8))], "--applied");
    assert_eq!(alarm(&job, "--config broken")["began"]["spans"][0]["last_quiet"]["run"], 6);
}
