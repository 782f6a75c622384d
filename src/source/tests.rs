//! Holds the model to Terraform itself.

use std::path::{Path, PathBuf};

use super::{Given, Loader, Model, SourceFile, agrees};
use crate::compare::same;
use crate::snapshot::{Action, DigestKey, Value};

fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

#[test]
fn each_expression_has_the_value_that_the_console_gives() {
    let (folder, mut warnings) = (project("tests/fixtures/console"), Vec::new());
    let source = Loader::default().load(&folder, Given { is_unplanned: true, ..Given::default() }, None, &mut warnings);
    let model = Model::new(&source, None, &DigestKey::from_secret(b"k"));
    let recorded: Value = serde_json::from_slice(&std::fs::read(folder.join("values.json")).unwrap()).unwrap();
    assert_eq!((warnings, recorded.entries().len()), (Vec::new(), source.names_in(&[], "local.").count()));
    let differs = |(name, real): &(crate::snapshot::Name, Value)| {
        let own = model.local(&[], name).value();
        (if name.starts_with("open_") { !own.has_unknown() } else { own != *real })
            .then(|| format!("{name}\n{own}\n{real}\n"))
    };
    let wrong: String = recorded.entries().iter().filter_map(differs).collect();
    assert!(wrong.is_empty(), "{wrong}");
}

/// How many arguments the latest plans have, how many of those the model knows, and the ones that it has wrong.
fn compare(history: &Path, configuration: &Path) -> (usize, usize, Vec<String>) {
    let (key, mut all, mut known, mut wrong) = (DigestKey::from_secret(b"k"), 0, 0, Vec::new());
    for recording in crate::read::read(&[history.to_owned()], &key).recordings {
        let root =
            Some(configuration.join(&recording.name)).filter(|root| root.is_dir()).unwrap_or(configuration.into());
        let history = crate::history::fold(recording.name, recording.snapshots);
        let source =
            Loader::default().load(&root, Given::default(), history.configuration().map(|own| &**own), &mut Vec::new());
        let (model, Some(run)) = (Model::new(&source, Some(&history), &key), history.plans().next_back()) else {
            continue;
        };
        for instance in &history.instances {
            let (address, planned) = (&instance.address, instance.at(run).desired());
            let created = instance.sightings().find(|seen| seen.action() == Action::Create).map(|seen| seen.desired());
            let both = source.block(address).zip(model.body(address)).filter(|_| address.managed && !planned.is_null());
            let Some((block, body)) = both else { continue };
            for (name, value) in body.entries().unwrap().into_iter().map(|(name, value)| (name.text().unwrap(), value))
            {
                let is_ignored =
                    block.ignore_changes.iter().any(|path| path.first().is_none_or(|first| **first == *name));
                all += 1;
                known += usize::from(value.constant().is_some());
                let (own, now) = (value.value(), planned.get(&name));
                // A provider may keep what is stored, fill in a block that is left out, or add another argument to a
                // list.
                let is_kept = instance.at(run).live().get(&name) == now
                    && created.is_some_and(|then| agrees(&own, then.get(&name)));
                let is_filled_in = value.is_block() && own.is_empty();
                let is_added = |element: &&Value| planned.entries().iter().any(|(_, other)| other == *element);
                let given = Value::List(now.elements().iter().filter(|each| !is_added(each)).cloned().collect());
                if value.is_invalid()
                    || !(is_ignored
                        || is_kept
                        || is_filled_in
                        || agrees(&own, now)
                        || (!own.is_empty() && same(&own, &given)))
                {
                    wrong.push(format!(
                        "{}: {address} {name}\n  {}\n  {}",
                        root.display(),
                        value.value(),
                        planned.get(&name)
                    ));
                }
            }
        }
    }
    (all, known, wrong)
}

/// `TFFLAP_RECORDINGS` adds further pairs of a history and its source, with `=` within a pair and spaces between.
#[test]
fn each_argument_in_each_recording_is_what_the_plan_has() {
    let names = std::fs::read_dir(project("snapshots")).unwrap().map(|entry| entry.unwrap().file_name());
    let own = names.map(|name| (project("snapshots").join(&name), project("scenarios").join(&name).join("config")));
    let further = std::env::var("TFFLAP_RECORDINGS").unwrap_or_default();
    let further =
        further.split_whitespace().map(|pair| pair.split_once('=').unwrap()).map(|(a, b)| (a.into(), b.into()));
    let (mut all, mut known, mut wrong) = (0, 0, Vec::new());
    for (history, configuration) in own.chain(further) {
        let counts = compare(&history, &configuration);
        println!("{}: {} of {} known", history.display(), counts.1, counts.0);
        (all, known) = (all + counts.0, known + counts.1);
        wrong.extend(counts.2);
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(all > 300 && known * 10 > all * 9, "{known} of {all}");
}

#[test]
fn only_an_entry_that_a_later_one_replaces_is_passed_over() {
    let shadowed = |text: &str| {
        let file = SourceFile::parse("", text.to_owned()).unwrap();
        file.shadowed.iter().map(|range| file.text[range.clone()].to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(shadowed("a = { k = [1,\n2], \"k\" = 3 }\n"), ["k = [1,\n2],"]);
    assert_eq!(shadowed("a = {\n  k = <<E\n}\nE\n  k : \"${{ j = 1, j = 2 }.j}\"\n}\n"), ["j = 1,", "k = <<E\n}\nE"]);
    assert!(
        shadowed("b {\n  x { k = 1 }\n  x { k = 1 }\n}\na = { k = { k = 1 }, for_x = \"k = 1, k = 2\" } # k = 3\n")
            .is_empty()
    );
}
