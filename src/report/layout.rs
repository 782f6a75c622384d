//! Text for a terminal of 100 columns. All that goes through here is made inert.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};

use super::inert;

pub const WIDTH: usize = 100;
/// Where the text of a labelled field starts.
pub const MARGIN: usize = 11;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();

#[derive(Default)]
pub struct Page {
    pub text: String,
}

fn wrap(text: &str, width: usize) -> Vec<String> {
    let options = textwrap::Options::new(width)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .word_separator(textwrap::WordSeparator::AsciiSpace);
    textwrap::wrap(&inert(text), options.wrap_algorithm(textwrap::WrapAlgorithm::FirstFit))
        .into_iter()
        .map(String::from)
        .collect()
}

impl Page {
    pub fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    pub fn paragraph(&mut self, indent: usize, style: Style, text: &str) {
        for line in wrap(text, WIDTH - indent) {
            let _ = writeln!(self.text, "{:indent$}{style}{line}{style:#}", "");
        }
    }

    /// Text beside a label, which may be empty to go on from the field before.
    pub fn field(&mut self, label: &str, style: Style, text: &str) {
        for (at, line) in wrap(text, WIDTH - MARGIN).iter().enumerate() {
            let label = if at == 0 { label } else { "" };
            let _ = writeln!(self.text, "  {DIM}{label:width$}{DIM:#}{style}{line}{style:#}", width = MARGIN - 2);
        }
    }

    /// Text beside a word that stands out, such as an id.
    pub fn beside(&mut self, style: Style, word: &str, text: &str) {
        for (at, line) in wrap(text, WIDTH - MARGIN).iter().enumerate() {
            let _ =
                writeln!(self.text, "{style}{:MARGIN$}{style:#}{BOLD}{line}{BOLD:#}", if at == 0 { word } else { "" });
        }
    }

    /// The command is quoted already.
    pub fn labelled_command(&mut self, label: &str, line: &str) {
        let _ = writeln!(self.text, "  {DIM}{label:width$}{DIM:#}{BOLD}$ {}{BOLD:#}", inert(line), width = MARGIN - 2);
    }

    /// Quoted for a POSIX shell, and never wrapped, so that it can be pasted.
    pub fn command<'a>(&mut self, words: impl IntoIterator<Item = &'a str>) {
        let words: Vec<_> = words.into_iter().map(inert).collect();
        self.command_line(&shlex::try_join(words.iter().map(|word| &**word)).unwrap_or_default());
    }

    /// One that is quoted already.
    pub fn command_line(&mut self, line: &str) {
        self.code(BOLD, &format!("$ {line}"));
    }

    /// Never wrapped, as it is there to be pasted.
    pub fn code(&mut self, style: Style, line: &str) {
        let _ = match line.is_empty() {
            true => writeln!(self.text),
            false => writeln!(self.text, "{:MARGIN$}{style}{}{style:#}", "", inert(line)),
        };
    }

    /// Fields of which only the first has the label.
    pub fn fields<T: AsRef<str>>(&mut self, label: &str, texts: impl IntoIterator<Item = T>) {
        for (at, text) in texts.into_iter().enumerate() {
            self.field(if at == 0 { label } else { "" }, PLAIN, text.as_ref());
        }
    }
}
