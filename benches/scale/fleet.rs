//! 2,000 workspaces with 90 nights, from a directory and from a bucket.

use std::path::Path;

use crate::bucket::Bucket;
use crate::histories::{estate, write};
use crate::{Result, TFFLAP, measure, median};

const WORKSPACES: usize = 2_000;
const NIGHTS: usize = 90;
const BATCH: usize = 50;
const KEY: &str = "TFFLAP_KEY=benchmark";

pub fn measure_commands() -> Result<()> {
    let folder = tempfile::tempdir()?;
    record(folder.path())?;
    let bucket = Bucket::serve(&folder.path().join("store"))?;
    let endpoint = format!("AWS_ENDPOINT_URL={}", bucket.endpoint);
    let start =
        ["env", KEY, &endpoint, "AWS_ACCESS_KEY_ID=a", "AWS_SECRET_ACCESS_KEY=b", "AWS_EC2_METADATA_DISABLED=true"];
    println!(
        "\n| command | time | memory | time from the bucket | lists | gets |\n| --- | --- | --- | --- | --- | --- |"
    );
    for line in [
        "analyze",
        "analyze --last 7",
        "analyze --last 1",
        "analyze plan.json --workspace w0001",
        "explain module.edge[0].aws_security_group.web --workspace w0000",
        "prune --keep-last 30 --dry-run",
    ] {
        let command =
            |store| [&start[..], &[TFFLAP], &line.split(' ').collect::<Vec<_>>(), &["--store", store]].concat();
        let (seconds, megabytes, _) = median(folder.path(), &command("store"))?;
        let (remote, ..) = measure(folder.path(), &command("s3://bucket"))?;
        let (lists, gets) = bucket.requests();
        println!("| `{line}` | {seconds:.2} s | {megabytes} MB | {remote:.2} s | {lists} | {gets} |");
    }
    Ok(())
}

/// One workspace in 20 flips every night. Each of the others is edited every tenth night.
fn record(folder: &Path) -> Result<()> {
    let (flipping, [calm, _]) = (estate(10, 4)?, estate(10, 0)?);
    let edited = |night: usize| calm.replace("Managed by Terraform", &format!("Revision {}", night / 10));
    let own =
        |plan: &String, at: usize| plan.replace("sg-", &format!("sg-{at:04}")).replace("vpc-", &format!("vpc-{at:04}"));
    let edited: Vec<_> = (0..NIGHTS).map(edited).collect();
    for first in (0..WORKSPACES).step_by(BATCH) {
        let plans = folder.join("plans");
        for at in first..first + BATCH {
            let phases = if at % 20 == 0 { &flipping[..] } else { &edited };
            write(
                &plans.join(format!("w{at:04}")),
                &phases.iter().map(|plan| own(plan, at)).collect::<Vec<_>>(),
                NIGHTS,
            )?;
        }
        measure(folder, &["env", KEY, TFFLAP, "record", "plans", "--store", "store"])?;
        std::fs::remove_dir_all(plans)?;
    }
    let pull_request = format!("{{\"timestamp\":\"2025-06-01T00:00:00Z\",{}", &own(&calm, 1)[1..]);
    Ok(std::fs::write(folder.join("plan.json"), pull_request)?)
}
