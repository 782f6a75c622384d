//! Makes large histories out of the recordings.

use std::path::Path;

use regex::Regex;
use serde_json::{Value as Json, json};

use crate::Result;

/// The phases take turns, a day apart.
pub fn write(folder: &Path, phases: &[String], runs: usize) -> Result<()> {
    std::fs::create_dir_all(folder)?;
    for (run, phase) in phases.iter().cycle().take(runs).enumerate() {
        let time = json!(chrono::DateTime::from_timestamp(1_735_689_600 + 86_400 * run as i64, 0));
        std::fs::write(folder.join(format!("{run:04}.json")), format!("{{\"timestamp\":{time},{}", &phase[1..]))?;
    }
    Ok(())
}

/// Recorded modules, repeated with ids of their own. One in `one_in` has the security group fight; with 0, none.
pub fn estate(resources: usize, one_in: usize) -> Result<[String; 2]> {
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
            let (call, plan) =
                if usize::checked_rem(at, one_in) == Some(0) { ("edge", &fighting) } else { ("service", &calm) };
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
pub fn long_list(elements: usize) -> [String; 2] {
    let value = |shift: usize| json!({"id": "list", "entry": (0..elements).map(|at| json!({"name": format!("host-{}", at + shift * (at % 2)), "port": 443})).collect::<Vec<_>>()});
    [1, 2].map(|phase| {
        let entry = |before, after| json!([{"address": "acme_list.all", "change": {"actions": ["update"], "before": before, "after": after}}]);
        let (live, wanted) = (value(phase * elements), value(0));
        json!({"format_version": "1.2", "resource_changes": entry(&live, &wanted), "resource_drift": entry(&wanted, &live)}).to_string()
    })
}

/// A job as `gh run view --log` saves it: as much set-up as refresh, and one value that never stays.
pub fn log(workspace: usize, night: usize) -> Result<String> {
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
