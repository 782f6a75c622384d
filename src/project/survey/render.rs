//! A survey as a commented `tfflap.toml`.

use toml::Value;

use super::{Guess, Survey};
use crate::report::inert;

const HEAD: &str = r#"# Guessed by `tfflap init`. Check each workspace, and then run `tfflap scan`.

# Run `init` before each plan, as a fresh checkout and a change of backend both need.
init = true

# The history is in .tfflap, which git leaves out. In CI, keep it in S3 and set TFFLAP_KEY.
# store = "s3://BUCKET/history"

# Fail only on an alarm that the baseline lacks.
# fail_on = "new"
"#;

impl Survey {
    pub fn settings(&self) -> String {
        let doubts = self.doubts.iter().map(|doubt| format!("\n{}", comment(doubt)));
        std::iter::once(HEAD.to_owned()).chain(doubts).chain(self.guesses.iter().map(workspace)).collect()
    }
}

fn workspace(Guess { declared, reasons, .. }: &Guess) -> String {
    let list = |items: &[String]| (!items.is_empty()).then(|| Value::from(items.to_vec()));
    let keys = [
        ("name", Some(Value::from(&*declared.name))),
        ("dir", declared.dir.to_str().map(Value::from)),
        ("tool", declared.tool.clone().map(Value::from)),
        ("terraform_workspace", declared.terraform_workspace.clone().map(Value::from)),
        ("var_files", list(&declared.var_files)),
        ("init_args", list(&declared.init_args)),
    ];
    let mut text = format!("\n{}[[workspace]]\n", reasons.iter().map(|reason| comment(reason)).collect::<String>());
    text.extend(keys.into_iter().filter_map(|(key, value)| Some(format!("{key} = {}\n", value?))));
    if !declared.env.is_empty() {
        text += &comment("So that a scan leaves your own .terraform on the backend that you chose.");
        text += &format!("env = {}\n", Value::from(declared.env.clone()));
    }
    text
}

fn comment(text: &str) -> String {
    textwrap::wrap(&inert(text), 110).iter().map(|line| format!("# {line}\n")).collect()
}
