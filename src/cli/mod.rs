//! The command line: one file for each command, and the options that they share.

mod analyze;
mod audit;
mod check;
mod context;
mod exit;
mod explain;
mod fix;
mod gate;
mod graph;
mod history;
mod illustrate;
mod init;
mod input;
mod output;
mod planning;
mod policy;
mod prune;
mod record;
mod repaired;
mod reseal;
mod scan;
mod trend;
mod trial;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use exit::{Exit, Outcome};

/// Finds the Terraform and OpenTofu diffs that never settle, names the cause, and says what to change
#[derive(Parser)]
#[command(version, after_help = AFTER_HELP, max_term_width = 100)]
enum Command {
    Analyze(analyze::Analyze),
    Check(check::Check),
    Explain(explain::Explain),
    Graph(graph::Graph),
    Trend(trend::Trend),
    Init(init::Init),
    Scan(scan::Scan),
    Audit(audit::Audit),
    Record(record::Record),
    History(history::History),
    Prune(prune::Prune),
    Reseal(reseal::Reseal),
    Repaired(repaired::Repaired),
    Fix(fix::Fix),
    Policy(policy::Policy),
    /// Print the JSON Schema of the JSON report
    Schema,
    /// Print a shell's completion script
    #[command(after_help = "Examples:\n  tfflap completions bash > ~/.local/share/bash-completion/completions/tfflap")]
    Completions {
        shell: clap_complete::Shell,
    },
}

const AFTER_HELP: &str = "\
Examples:
  tfflap analyze plans/                     what keeps coming back in these plans?
  tfflap explain ADDRESS plan.json          why does this one resource change?

Exit status: 0 nothing to act on, 1 an error or an incomplete result, 2 a recurring diff that is likely or confirmed.";

/// Runs the `tfflap` command with this process's arguments.
pub fn main() -> ExitCode {
    let outcome = match Command::try_parse() {
        Ok(Command::Analyze(command)) => command.run(),
        Ok(Command::Check(command)) => command.run(),
        Ok(Command::Explain(command)) => command.run(),
        Ok(Command::Graph(command)) => command.run(),
        Ok(Command::Trend(command)) => command.run(),
        Ok(Command::Init(command)) => command.run(),
        Ok(Command::Scan(command)) => command.run(),
        Ok(Command::Audit(command)) => command.run(),
        Ok(Command::Record(command)) => command.run(),
        Ok(Command::History(command)) => command.run(),
        Ok(Command::Prune(command)) => command.run(),
        Ok(Command::Reseal(command)) => command.run(),
        Ok(Command::Repaired(command)) => command.run(),
        Ok(Command::Fix(command)) => command.run(),
        Ok(Command::Policy(command)) => command.run(),
        Ok(Command::Schema) => output::print(&crate::report::schema()).map(|()| Exit::Clean),
        Ok(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "tfflap", &mut script);
            output::print_exactly(&String::from_utf8_lossy(&script)).map(|()| Exit::Clean)
        }
        // clap's own status for a usage error is 2, which would read as a finding.
        Err(usage) if usage.use_stderr() => {
            output::print_aside(&usage.render().ansi().to_string());
            Ok(Exit::Error)
        }
        Err(help) => output::print(&help.render().ansi().to_string()).map(|()| Exit::Clean),
    };
    let exit = outcome.unwrap_or_else(|message| {
        output::complain(&[message], &[]);
        Exit::Error
    });
    ExitCode::from(exit as u8)
}
