//! Past a limit on size or nesting comes a refusal or a warning, never a crash.

use std::io::Write;

use serde_json::{Value as Json, json};

use crate::support::{Folder, Plan, Ran, finish};

const FAR: usize = 50_000;

/// With less memory than the largest file allowed would take, where the system can say so.
fn capped(folder: &Folder, arguments: &str) -> Ran {
    let mut command = folder.command(arguments);
    if cfg!(target_os = "linux") {
        let direct = std::mem::replace(&mut command, std::process::Command::new("sh"));
        command.args(["-c", r#"ulimit -v 800000 && exec "$0" "$@""#]).arg(direct.get_program()).args(direct.get_args());
        // Each thread reserves address space, so their number must not follow the machine's.
        command.current_dir(folder.path("")).env_clear().env("RAYON_NUM_THREADS", "2");
    }
    finish(&mut command)
}

#[track_caller]
fn assert_says(ran: &Ran, code: i32, message: &str) {
    assert!(ran.code == code && ran.err.contains(message), "{}: {}", ran.code, ran.err);
}

fn nest(open: &str, core: &str, close: &str, depth: usize) -> String {
    format!("{}{core}{}", open.repeat(depth), close.repeat(depth))
}

fn sparse(folder: &Folder, name: &str, size: u64) {
    folder.write(name, "");
    std::fs::File::create(folder.path(name)).unwrap().set_len(size).unwrap();
}

#[test]
fn a_file_past_the_size_limit_is_refused_unread() {
    let folder = Folder::new();
    sparse(&folder, "plan.json", (1 << 30) + 1);
    assert_says(&capped(&folder, "analyze plan.json"), 1, "plan.json: is larger than 1 GiB");
}

#[test]
fn the_size_limit_holds_after_decompression() {
    let mebibyte = vec![b' '; 1 << 20];
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    gzip.write_all(&mebibyte).unwrap();
    for part in [gzip.finish().unwrap(), zstd::encode_all(&*mebibyte, 1).unwrap()] {
        let ran = capped(Folder::new().write("plan", part.repeat(1025)), "analyze plan");
        assert_says(&ran, 1, "plan: is larger than 1 GiB (after decompression)");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_that_does_not_fit_in_memory_is_named() {
    let folder = Folder::new();
    sparse(&folder, "plan.json", 1 << 30);
    assert_says(&capped(&folder, "analyze plan.json"), 1, "plan.json: cannot be read: out of memory");
}

#[test]
fn a_small_file_with_too_many_values_is_refused() {
    let million = zstd::encode_all("0,".repeat(1_000_000).as_bytes(), 1).unwrap();
    let entry = r#"{"format_version":"1.2","resource_changes":[{"address":"t.n","change":{"actions":[],"after":["#;
    for (start, millions, end) in [
        (entry, 33, "0]}}]}"),
        (entry, 5, "0]}}]}"),
        (r#"{"format_version":"1.2","variables":["#, 5, "0]}"),
        ("{\"@level\":\"info\",\"type\":\"version\"}\n{\"@level\":\"info\",\"hook\":[", 5, "0]}"),
    ] {
        let [start, end] = [start, end].map(|text| zstd::encode_all(text.as_bytes(), 1).unwrap());
        let ran = capped(Folder::new().write("plan", [start, million.repeat(millions), end].concat()), "analyze plan");
        assert_says(&ran, 1, "plan: holds more than 32 million values, or more than 4 million in one resource");
    }
}

#[test]
fn json_past_the_nesting_limit_is_refused() {
    let change = |field: &str| json!({"resource_changes": [{"address": "t.n", "change": {"actions": [], field: "@"}}]});
    let plan = |field: &str| json!({"format_version": "1.2", "resource_changes": [], field: "@"});
    let (lists, maps) = (nest("[", "true", "]", FAR), nest(r#"{"a":"#, "true", "}", FAR));
    let modules = nest(r#"{"child_modules":["#, "{}", "]}", FAR);
    let calls = format!(r#"{{"root_module":{}}}"#, nest(r#"{"module_calls":{"a":{"module":"#, "{}", "}}}", FAR));
    let block = json!({"mode": "managed", "type": "t", "name": "n", "instances": [{"attributes": "@"}]});
    for (document, deep) in [
        (change("before"), &lists),
        (change("after"), &maps),
        (change("after_unknown"), &maps),
        (change("after_sensitive"), &lists),
        (change("replace_paths"), &lists),
        (plan("variables"), &maps),
        (plan("output_changes"), &maps),
        (plan("configuration"), &calls),
        (json!({"format_version": "1.0", "values": {"root_module": "@"}}), &modules),
        (json!({"version": 4, "serial": 1, "lineage": "a", "resources": [block]}), &maps),
        (json!({"@level": "info", "type": "apply_complete", "hook": "@"}), &maps),
    ] {
        let ran = capped(Folder::new().write("deep", document.to_string().replace(r#""@""#, deep)), "analyze deep");
        assert_says(&ran, 1, "deep: nests 128 or more levels deep");
    }
}

/// The cause found for a value that comes back as `live` after every apply.
fn cause(live: Json, wanted: Json) -> String {
    let plan = Plan::new().revert("t.n", json!({"id": "a", "body": live}), json!({"id": "a", "body": wanted}));
    let folder = Folder::of([plan.clone(), plan.clone(), plan]);
    assert_eq!(capped(&folder, "record plans").code, 0);
    let ran = capped(&folder, "analyze --applied --format json");
    assert_eq!((ran.code, &*ran.err), (2, ""));
    ran.findings()[0]["cause"].as_str().unwrap().to_owned()
}

#[test]
fn values_near_the_nesting_limit_are_compared() {
    for (open, close, depth) in [("[", "]", 120), (r#"{"a":"#, "}", 120), (r#"[{"a":"#, "}]", 60)] {
        let [live, wanted] = [r#""UTF8""#, r#""utf8""#].map(|core| nest(open, core, close, depth).parse().unwrap());
        assert_eq!(cause(live, wanted), "normalization", "{open}");
    }
}

#[test]
fn json_in_a_string_is_only_text_past_the_limit() {
    let cause = |wrap: &dyn Fn(&str) -> String| cause(json!(wrap(r#"{"a":1,"b":2}"#)), json!(wrap(r#"{"b":2,"a":1}"#)));
    // Escaped so that the size does not double with each string.
    let in_strings = |core: &str, strings, depth| {
        (0..strings).fold(core.to_owned(), |text, _| {
            nest("[", &format!("\"{}\"", text.replace('\\', "\\u005c").replace('"', "\\u0022")), "]", depth)
        })
    };
    assert_eq!(cause(&|core| nest("[", core, "]", 60)), "normalization");
    assert_eq!(cause(&|core| in_strings(core, 3, 5)), "normalization");
    assert_ne!(cause(&|core| nest("[", core, "]", FAR)), "normalization");
    assert_ne!(cause(&|core| in_strings(core, 100, 120)), "normalization");
}

#[test]
fn yaml_in_a_string_is_only_text_past_the_limit() {
    let cause = |rest: &str| cause(json!(format!("a: 1\nb: 2\n{rest}")), json!(format!("b: 2\na: 1\n{rest}")));
    assert_eq!(cause(&format!("run: make && ls *\nc:\n  {}x", "- ".repeat(60))), "normalization");

    let aliases = (1..40).map(|at| format!("k{at}: [&a{at} [*a{0},*a{0},*a{0}]]\n", at - 1));
    for rest in [
        format!("k0: [&a0 x]\n{}", aliases.collect::<String>()),
        format!("c:\n  {}x", "- ".repeat(20_000)),
        format!("c:\n  {}x", "? ".repeat(20_000)),
        format!("c: {}", nest("[", "x", "]", 20_000)),
        format!("c: {}", nest("{", "x", ": y}", 50)),
    ] {
        assert_ne!(cause(&rest), "normalization");
    }
}

fn planned() -> Folder {
    let plan = |day| {
        Plan::new().update("t.n", json!({"id": "a", "at": format!("2026-01-0{day}")}), json!({"id": "a", "at": "?"}))
    };
    Folder::of([1, 2, 3].map(plan))
}

/// Each way in which HCL nests, as the body of a resource around `timestamp()`.
fn nested_bodies(depth: usize) -> Vec<String> {
    let expressions = [
        ("[", "]"),
        ("(", ")"),
        ("{ a = ", " }"),
        ("lower(", ")"),
        ("\"a${", "}\""),
        ("[for a in b : ", "]"),
        ("a[", "]"),
        ("1 + ", ""),
        ("", " && a"),
        ("!", ""),
        ("- ", ""),
        ("a ? b : ", ""),
        ("a ? ", " : b"),
    ];
    let mut bodies =
        expressions.map(|(open, close)| format!("at = {}", nest(open, "timestamp()", close, depth))).to_vec();
    bodies.push(format!("at = \"{}\"", nest("%{ if a }", "${timestamp()}", "%{ endif }", depth)));
    bodies.push(nest("at {\n", "a = timestamp()\n", "}\n", depth));
    bodies
}

fn with_body(body: &str) -> Ran {
    let source = format!("resource \"t\" \"n\" {{\n{body}\n}}\n");
    capped(planned().write("src/main.tf", source), "analyze plans --config src --applied --format json")
}

#[test]
fn hcl_past_the_nesting_limit_costs_only_the_locations() {
    for body in nested_bodies(FAR) {
        let ran = with_body(&body);
        assert_says(&ran, 2, "main.tf: is not valid HCL, or nests too deeply");
        assert_eq!(ran.findings()[0]["locations"], json!([]));
    }
}

#[test]
fn hcl_near_the_nesting_limit_and_long_traversals_are_read() {
    let traversals = [".a", "[0]", "[*]", ".*.a"].map(|step| format!("at = [timestamp(), var.a{}]", step.repeat(FAR)));
    for body in nested_bodies(58).into_iter().chain(traversals) {
        let ran = with_body(&body);
        assert_eq!((&*ran.err, &ran.findings()[0]["locations"][0]["file"]), ("", &json!("main.tf")), "{body:.40}");
    }
}

#[test]
fn source_past_the_size_limit_costs_only_the_locations() {
    let folder = planned();
    sparse(&folder, "src/main.tf", (16 << 20) + 1);
    assert_says(&capped(&folder, "analyze plans --config src --applied"), 2, "main.tf: is larger than 16 MiB");
}

#[test]
fn module_calls_are_followed_only_so_far() {
    for (names, depth, message) in [("a", 40, "nests more than 32 deep"), ("ab", 30, "more than 20000 module calls")] {
        let folder = planned();
        for level in 0..depth {
            let call = |name| format!("module \"{name}\" {{ source = \"../{}\" }}\n", level + 1);
            folder.write(&format!("src/{level}/main.tf"), names.chars().map(call).collect::<String>());
        }
        folder.write(&format!("src/{depth}/main.tf"), "");
        assert_says(&capped(&folder, "analyze plans --config src/0 --applied"), 2, message);
    }
}

#[test]
fn settings_past_the_nesting_limit_are_refused() {
    let settings = format!("catalog = {}", nest("[", "", "]", FAR));
    assert_says(&capped(planned().write("tfflap.toml", settings), "analyze plans"), 1, "tfflap.toml:1: ");
}
