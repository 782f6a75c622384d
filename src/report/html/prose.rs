//! Finds the code in a sentence, which the catalogue marks with backticks.

use std::sync::LazyLock;

use regex::Regex;

/// Keys and values from a plan stand in double quotes, and a backtick in one is no mark.
static QUOTED_OR_CODE: LazyLock<Regex> = LazyLock::new(|| {
    let quoted = r#""(?:\\.|[^"\\])*""#;
    Regex::new(&format!(r#"{quoted}|`((?:{quoted}|[^`"])+)`"#)).expect("a valid pattern")
});

/// Each stretch of plain text, with the code that follows it.
pub fn pieces(text: &str) -> Vec<(&str, Option<&str>)> {
    let (mut pieces, mut start) = (Vec::new(), 0);
    for code in QUOTED_OR_CODE.captures_iter(text).filter_map(|found| found.get(1)) {
        pieces.push((&text[start..code.start() - 1], Some(code.as_str())));
        start = code.end() + 1;
    }
    pieces.push((&text[start..], None));
    pieces
}

#[test]
fn only_paired_backticks_outside_quotes_mark_code() {
    let text = r#"Set `tags["`"]` of a.b["`x\"`"], not ` this"#;
    assert_eq!(pieces(text), [("Set ", Some(r#"tags["`"]"#)), (r#" of a.b["`x\"`"], not ` this"#, None)]);
}
