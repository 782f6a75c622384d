//! Time and peak memory on large histories. `cargo bench` runs every case, and `cargo bench -- WORD` some.
//! It needs GNU time, and jq for the comparison. docs/performance.md has the figures.

use std::error::Error;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use regex::Regex;
use serde_json::{Value as Json, json};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const TFFLAP: &str = env!("CARGO_BIN_EXE_tfflap");

fn main() -> Result<()> {
    let filter = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    type Case = (&'static str, fn(&Path) -> Result<()>);
    let cases: [Case; 9] = [
        ("1,000 resources, 30 runs", |folder| write(folder, &estate(1_000, 50)?, 30)),
        ("1,000 resources, 300 runs", |folder| write(folder, &estate(1_000, 50)?, 300)),
        ("10,000 resources, 30 runs", |folder| write(folder, &estate(10_000, 50)?, 30)),
        ("500 workspaces of 20 resources, 10 runs", |folder| {
            (0..500).try_for_each(|at| {
                write(
                    &folder.join(at.to_string()),
                    &estate(20, 4)?.map(|plan| plan.replace("sg-", &format!("sg-{at:03}"))),
                    10,
                )
            })
        }),
        ("everything flips: 1,000 resources, 30 runs", |folder| write(folder, &estate(1_000, 1)?, 30)),
        ("everything flips: 10,000 resources, 30 runs", |folder| write(folder, &estate(10_000, 1)?, 30)),
        ("one attribute of 10,000 elements, 30 runs", |folder| write(folder, &long_list(10_000), 30)),
        ("logs: 20 workspaces of 200 resources, 365 nights", |folder| {
            (0..20).try_for_each(|workspace| {
                (0..365).try_for_each(|night| {
                    Ok(std::fs::write(folder.join(format!("{night}-{workspace}.log")), log(workspace, night)?)?)
                })
            })
        }),
        ("logs: one file of 4,000 nights", |folder| {
            Ok(std::fs::write(
                folder.join("all.log"),
                (0..4_000).map(|night| log(0, night)).collect::<Result<String>>()?,
            )?)
        }),
    ];
    println!("| case | input | time | memory | findings |\n| --- | --- | --- | --- | --- |");
    for (name, make) in cases.into_iter().filter(|(name, _)| name.contains(&filter)) {
        let folder = tempfile::tempdir()?;
        make(folder.path())?;
        analyze(name, folder.path(), &["."])?;
        if name.starts_with("10,000") {
            let script = r#"ls | xargs -n1 -P"$(nproc)" jq -r '.resource_changes[] | select(.change.actions != ["no-op"]) | .address'"#;
            let (seconds, megabytes, _) = measure(folder.path(), &["sh", "-c", script])?;
            println!("| the same, jq listing the changed addresses | | {seconds:.2} s | {megabytes} MB | |");
        }
    }
    for (runs, name) in
        [(36, "from the store: 1,000 resources, 36 runs"), (365, "from the store: 1,000 resources, 365 runs")]
    {
        if name.contains(&filter) {
            let (plans, store) = (tempfile::tempdir()?, tempfile::tempdir()?);
            write(plans.path(), &estate(1_000, 50)?, runs)?;
            Command::new(TFFLAP)
                .arg("record")
                .arg(plans.path())
                .arg("--store")
                .arg(store.path())
                .stdout(Stdio::null())
                .status()?;
            analyze(&format!("{name} ({:.0} MB raw)", megabytes_in(plans.path())), store.path(), &["--store", "."])?;
        }
    }
    Ok(())
}

fn analyze(name: &str, folder: &Path, arguments: &[&str]) -> Result<()> {
    let command = [&[TFFLAP, "analyze", "--format", "json"], arguments].concat();
    let mut tries = (0..3).map(|_| measure(folder, &command)).collect::<Result<Vec<_>>>()?;
    tries.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (seconds, megabytes, output) = &tries[1];
    let findings = serde_json::from_slice::<Json>(output)?["findings"].as_array().map_or(0, Vec::len);
    println!("| {name} | {:.0} MB | {seconds:.2} s | {megabytes} MB | {findings} |", megabytes_in(folder));
    Ok(())
}

/// Wall seconds, the peak megabytes of the largest process, and the output.
fn measure(folder: &Path, command: &[&str]) -> Result<(f64, u64, Vec<u8>)> {
    let start = Instant::now();
    let done = Command::new("time").args(["-qf", "%M"]).args(command).current_dir(folder).output()?;
    let said = String::from_utf8(done.stderr)?;
    let kilobytes: u64 = said.lines().last().unwrap_or_default().parse().map_err(|_| said.clone())?;
    Ok((start.elapsed().as_secs_f64(), kilobytes / 1024, done.stdout))
}

fn megabytes_in(folder: &Path) -> f64 {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    files.filter_map(|file| file.metadata().ok()).map(|metadata| metadata.len()).sum::<u64>() as f64
        / f64::from(1 << 20)
}

/// The two phases take turns, a day apart.
fn write(folder: &Path, phases: &[String; 2], runs: usize) -> Result<()> {
    std::fs::create_dir_all(folder)?;
    for (run, phase) in phases.iter().cycle().take(runs).enumerate() {
        let time = json!(chrono::DateTime::from_timestamp(1_767_225_600 + 86_400 * run as i64, 0));
        std::fs::write(folder.join(format!("{run:04}.json")), format!("{{\"timestamp\":{time},{}", &phase[1..]))?;
    }
    Ok(())
}

/// Recorded modules, repeated with ids of their own. One in `one_in` has the security group fight.
fn estate(resources: usize, one_in: usize) -> Result<[String; 2]> {
    let recorded = |name: &str| -> Result<Json> {
        Ok(serde_json::from_slice(&std::fs::read(format!(
            "{}/snapshots/{name}-1-plan.json",
            env!("CARGO_MANIFEST_DIR")
        ))?)?)
    };
    let (calm, id) = (
        recorded("healthy-sg-mutual-rules/03")?,
        Regex::new(r"\b((?:sg|sgr|sgrule|vpc|acl|rtb)-[0-9a-f]{6})[0-9a-f]*")?,
    );
    let phase = |fighting: Json| -> Result<String> {
        let (mut changes, mut drift, mut prior, mut planned) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for at in 0.. {
            let (call, plan) = if at % one_in == 0 { ("edge", &fighting) } else { ("service", &calm) };
            let module = format!("module.{call}[{at}]");
            let copy = |pointer: &str| -> Result<Vec<Json>> {
                let text = plan
                    .pointer(pointer)
                    .map_or("[]".to_owned(), Json::to_string)
                    .replace("\"address\":\"", &format!("\"address\":\"{module}."));
                Ok(serde_json::from_str(&id.replace_all(&text, format!("${{1}}{at:011}")))?)
            };
            changes.extend(copy("/resource_changes")?);
            drift.extend(copy("/resource_drift")?);
            prior.push(json!({"address": module, "resources": copy("/prior_state/values/root_module/resources")?}));
            planned.push(json!({"address": module, "resources": copy("/planned_values/root_module/resources")?}));
            if changes.len() >= resources {
                break;
            }
        }
        let call = |plan: &Json| json!({"module": plan["configuration"]["root_module"]});
        let plan = json!({
            "format_version": "1.2", "resource_changes": changes, "resource_drift": drift,
            "planned_values": {"root_module": {"child_modules": planned}},
            "prior_state": {"values": {"root_module": {"child_modules": prior}}},
            "configuration": {"root_module": {"module_calls": {"edge": call(&fighting), "service": call(&calm)}}},
        });
        Ok(plan.to_string())
    };
    Ok([phase(recorded("sg-inline-vs-rule/04")?)?, phase(recorded("sg-inline-vs-rule/05")?)?])
}

/// Something outside rewrites half of the list between runs.
fn long_list(elements: usize) -> [String; 2] {
    let value = |shift: usize| json!({"id": "list", "entry": (0..elements).map(|at| json!({"name": format!("host-{}", at + shift * (at % 2)), "port": 443})).collect::<Vec<_>>()});
    [1, 2].map(|phase| {
        let entry = |before, after| json!([{"address": "acme_list.all", "change": {"actions": ["update"], "before": before, "after": after}}]);
        let (live, wanted) = (value(phase * elements), value(0));
        json!({"format_version": "1.2", "resource_changes": entry(&live, &wanted), "resource_drift": entry(&wanted, &live)}).to_string()
    })
}

/// A job as `gh run view --log` saves it: as much set-up as refresh, and one value that never stays.
fn log(workspace: usize, night: usize) -> Result<String> {
    let time = chrono::DateTime::from_timestamp(1_420_070_400 + 86_400 * night as i64, 0).ok_or("no such time")?;
    let set_up = (0..200).map(|at| format!("Downloading layer {at:064x} of the runner's image\n"));
    let refresh = (0..200).map(|at| format!("\x1b[0m\x1b[1mmodule.service[{at}].acme_thing.this: Refreshing state... [id=thing-{workspace:08x}{at:09x}]\x1b[0m\n"));
    let address = "module.service[0].acme_thing.this";
    let plan = format!(
        "Terraform will perform the following actions:\n  # {address} will be updated in-place\n  ~ resource \"acme_thing\" \"this\" {{\n      \
         ~ mode = \"FAST\" -> \"fast\"\n        # (9 unchanged attributes hidden)\n    }}\nPlan: 0 to add, 1 to change, 0 to destroy.\n\
         {address}: Modifying...\n{address}: Modifications complete after 1s\nApply complete!\n"
    );
    let (text, time) =
        (set_up.chain(refresh).chain([plan]).collect::<String>(), time.format("%FT%T.0000000Z").to_string());
    Ok(text.lines().map(|line| format!("apply (env-{workspace})\tRun terraform apply\t{time} {line}\n")).collect())
}
