//! The project's own shape.

use regex::Regex;

use crate::support::{files, project};

#[test]
fn a_module_imports_only_from_those_before_it() {
    let library = std::fs::read_to_string(project("src/lib.rs")).unwrap();
    let order: Vec<_> = library.lines().filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';')).collect();
    let import = Regex::new(r"crate::(\w+)").unwrap();
    assert_eq!((order.first(), order.last()), (Some(&"snapshot"), Some(&"cli")));
    for (at, module) in order.iter().enumerate() {
        for (name, bytes) in files(&project(&format!("src/{module}"))) {
            for used in import.captures_iter(&String::from_utf8(bytes).unwrap()) {
                assert!(order[..=at].contains(&&used[1]), "{module}/{name} uses {}", &used[1]);
            }
        }
    }
}

#[test]
fn every_link_in_the_docs_leads_to_a_file() {
    let link = Regex::new(r"\]\(([^):#]+)[)#]").unwrap();
    let pages =
        files(&project("docs")).into_iter().map(|(name, _)| project("docs").join(name)).chain([project("README.md")]);
    for page in pages.filter(|page| page.extension().is_some_and(|extension| extension == "md")) {
        for found in link.captures_iter(&std::fs::read_to_string(&page).unwrap()) {
            assert!(page.with_file_name(&found[1]).exists(), "{}: {}", page.display(), &found[1]);
        }
    }
}
