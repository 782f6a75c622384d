//! The one report model, and a file for each way of writing it.

mod attribution;
pub mod bug_report;
pub mod diff;
pub mod drawing;
pub mod explanation;
pub mod finding;
pub mod fold;
mod headline;
mod html;
pub mod job;
mod junit;
pub mod latest;
pub mod layout;
pub mod markdown;
mod model;
mod notices;
pub mod origin;
mod sarif;
pub mod summary;
mod terminal;
mod text;
pub mod trend;
pub mod wording;
pub mod words;

pub use model::{Report, WorkspaceSummary};
pub use text::{Escape, inert, json, without_commands};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// For a terminal
    Text,
    /// For a pull request comment or a job summary
    #[value(alias = "md")]
    Markdown,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// JUnit XML, for a CI dashboard
    Junit,
    /// Every fact, for programs
    Json,
    /// One page that works offline
    Html,
}

impl Report {
    /// Terminal text comes with colour, which the stream that it is written to may strip.
    pub fn render(&self, format: Format) -> String {
        match format {
            Format::Text => terminal::render(self),
            Format::Markdown => markdown::render(self),
            Format::Sarif => sarif::render(self),
            Format::Junit => junit::render(self),
            Format::Json => json(self),
            Format::Html => html::render(self),
        }
    }
}

impl Format {
    pub fn for_extension(extension: &str) -> Option<Self> {
        match extension {
            "txt" => Some(Format::Text),
            "md" => Some(Format::Markdown),
            "sarif" => Some(Format::Sarif),
            "xml" => Some(Format::Junit),
            "json" => Some(Format::Json),
            "html" | "htm" => Some(Format::Html),
            _ => None,
        }
    }
}

/// The JSON Schema of the JSON report.
pub fn schema() -> String {
    json(
        &schemars::generate::SchemaSettings::default()
            .for_serialize()
            .into_generator()
            .into_root_schema_for::<Report>(),
    )
}
