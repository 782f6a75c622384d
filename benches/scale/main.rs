//! Time and peak memory on large histories. `cargo bench` runs every case, and `cargo bench -- WORD` some.
//! It needs GNU time, and jq for the comparison. docs/performance.md has the figures.

mod audit_log;
mod bucket;
mod fleet;
mod histories;

use std::error::Error;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use histories::{estate, log, long_list, write};
use serde_json::Value as Json;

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
    if "audit log".contains(&filter) {
        audit_log::compare_with_jq()?;
    }
    if "fleet".contains(&filter) {
        fleet::measure_commands()?;
    }
    Ok(())
}

fn analyze(name: &str, folder: &Path, arguments: &[&str]) -> Result<()> {
    let command = [&[TFFLAP, "analyze", "--format", "json"], arguments].concat();
    let (seconds, megabytes, output) = median(folder, &command)?;
    let findings = serde_json::from_slice::<Json>(&output)?["findings"].as_array().map_or(0, Vec::len);
    println!("| {name} | {:.0} MB | {seconds:.2} s | {megabytes} MB | {findings} |", megabytes_in(folder));
    Ok(())
}

fn median(folder: &Path, command: &[&str]) -> Result<(f64, u64, Vec<u8>)> {
    let mut tries = (0..3).map(|_| measure(folder, command)).collect::<Result<Vec<_>>>()?;
    tries.sort_by(|a, b| a.0.total_cmp(&b.0));
    Ok(tries.swap_remove(1))
}

/// Wall seconds, the peak megabytes of the largest process, and the output.
fn measure(folder: &Path, command: &[&str]) -> Result<(f64, u64, Vec<u8>)> {
    let start = Instant::now();
    let done = Command::new("time").args(["-qf", "%M"]).args(command).current_dir(folder).output()?;
    let said = String::from_utf8(done.stderr)?;
    if done.status.code() == Some(1) {
        return Err(said.into());
    }
    let kilobytes: u64 = said.lines().last().unwrap_or_default().parse().map_err(|_| said.clone())?;
    Ok((start.elapsed().as_secs_f64(), kilobytes / 1024, done.stdout))
}

fn megabytes_in(folder: &Path) -> f64 {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    files.filter_map(|file| file.metadata().ok()).map(|metadata| metadata.len()).sum::<u64>() as f64
        / f64::from(1 << 20)
}
