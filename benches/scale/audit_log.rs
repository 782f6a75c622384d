//! A gigabyte of Kubernetes audit log: a recorded one, over and over, mostly about other objects.

use std::fs::File;
use std::io::{BufWriter, Write, read_to_string};

use crate::{Result, analyze, measure};

const RECORDING: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/autoscaler");

pub fn compare_with_jq() -> Result<()> {
    let events =
        read_to_string(flate2::read::GzDecoder::new(File::open(format!("{RECORDING}/audit/kubernetes.jsonl.gz"))?))?;
    let folder = tempfile::tempdir()?;
    let mut log = BufWriter::new(File::create(folder.path().join("audit.log"))?);
    for copy in 0..=(1 << 30) / events.len() {
        let name = if copy % 50 == 0 { "web".to_owned() } else { format!("api{copy}") };
        log.write_all(events.replace("web", &name).as_bytes())?;
    }
    log.flush()?;
    analyze("audit log of Kubernetes", folder.path(), &[&format!("{RECORDING}/history"), "--audit-log", "audit.log"])?;
    let filter = r#"select(.objectRef.name == "web") | .user.username"#;
    let (seconds, megabytes, _) = measure(folder.path(), &["jq", filter, "audit.log"])?;
    println!("| the same, jq listing who wrote to one object | | {seconds:.2} s | {megabytes} MB | |");
    Ok(())
}
