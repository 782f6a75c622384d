//! Keeps text from a plan from acting on a terminal or reordering a line.

use std::borrow::Cow;

fn is_active(letter: char) -> bool {
    letter.is_control()
        || matches!(letter, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// One line, with control characters spelled out.
pub fn inert(text: &str) -> Cow<'_, str> {
    if !text.contains(is_active) {
        return text.into();
    }
    text.chars()
        .map(|letter| if is_active(letter) { letter.escape_default().to_string() } else { letter.to_string() })
        .collect()
}

/// JSON escapes only the first 32 control characters.
pub fn inert_json(json: String) -> String {
    let is_left = |letter: char| letter > ' ' && is_active(letter);
    if !json.contains(is_left) {
        return json;
    }
    json.chars()
        .map(|letter| if is_left(letter) { format!("\\u{:04x}", u32::from(letter)) } else { letter.to_string() })
        .collect()
}
