//! Follows one stream of a log through the commands in it: refresh, plan, apply, and again.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_128;

use super::apply::{self, Apply, Event, Kind};

use super::lines::{self, Line};
use super::mode::{self, Mode};
use super::text::{PlanText, Section};
use super::versions::Versions;
use super::{Found, Place, Run};
use crate::read::DEFAULT_WORKSPACE;
use crate::read::pool::Pool;
use crate::snapshot::{Action, Address, Change, Content, Name, Plan, Resource, Snapshot};

/// So many ids are enough to tell a workspace by.
const MOST_IDS: usize = 64;
/// In one command.
const MOST_INSTANCES: usize = 1_000_000;

pub struct Session<'a> {
    label: &'a str,
    pool: &'a Pool<'a>,
    place: Option<Place>,
    job: String,
    /// Those of the latest command that was echoed with any.
    var_files: Vec<String>,
    /// A line that was wrapped within its id.
    unfinished: Option<String>,
    /// Each instance that the command has refreshed, as a change of nothing.
    refreshed: Vec<Arc<Change>>,
    text: Option<PlanText>,
    plan: Option<Snapshot>,
    apply: Option<Apply>,
    ids: Vec<(Name, Name)>,
    versions: Versions,
    /// What the echoed commands have said of the plan that is to come.
    mode: Mode,
    /// When the command began to refresh, or failed.
    started: Option<DateTime<Utc>>,
    has_run: bool,
    /// The latest command failed, and may still be saying so.
    has_failed: bool,
}

/// The section that a line opens.
fn opening(line: &str) -> Option<Section> {
    let subject = line.strip_prefix("Terraform ").or(line.strip_prefix("OpenTofu ")).unwrap_or_default();
    let is_quiet = |rest: &str| {
        rest.starts_with("Your infrastructure matches")
            || rest.starts_with("Your infrastructure still matches")
            || rest.starts_with("Infrastructure is up-to-date")
    };
    match line.trim_end() {
        _ if subject.starts_with("will perform the following actions")
            || subject.starts_with("planned the following actions") =>
        {
            Some(Section::Changes)
        }
        line if line.starts_with("Note: Objects have changed outside of") => Some(Section::Drift),
        line if line.strip_prefix("No changes. ").is_some_and(is_quiet) => Some(Section::NoChanges),
        "Changes to Outputs:" => Some(Section::Outputs),
        // tfcmt leaves out Terraform's own sentence.
        line if line.contains("<summary>Change Result") => Some(Section::Changes),
        _ => None,
    }
}

impl<'a> Session<'a> {
    pub fn new(label: &'a str, pool: &'a Pool<'a>, stream: &str) -> Self {
        Self {
            label,
            pool,
            place: lines::place(stream),
            job: lines::job(stream).to_owned(),
            var_files: Vec::new(),
            unfinished: None,
            refreshed: Vec::new(),
            text: None,
            plan: None,
            apply: None,
            ids: Vec::new(),
            versions: Versions::default(),
            mode: Mode::default(),
            started: None,
            has_run: false,
            has_failed: false,
        }
    }

    /// Whether nothing would be lost with it.
    pub fn is_idle(&self) -> bool {
        self.text.is_none() && self.plan.is_none() && self.apply.is_none() && self.refreshed.is_empty()
    }

    pub fn is_too_large(&self) -> bool {
        self.text.as_ref().is_some_and(PlanText::is_too_large)
            || self.refreshed.len().max(self.ids.len()) > MOST_INSTANCES
    }

    pub fn take(&mut self, line: &Line, found: &mut Found) {
        if self.text.as_mut().is_some_and(|text| text.take(line)) {
            return;
        }
        let text = line.text.trim_start();
        if let Some(start) = self.unfinished.take() {
            let is_its_end = text.ends_with(']') && apply::event(text).is_none();
            let whole = if is_its_end { start + line.text } else { start };
            if let Some(event) = apply::event(&whole) {
                self.take_event(&event, line, found);
            }
            if is_its_end {
                return;
            }
        }
        let event = apply::event(text);
        if event.as_ref().is_some_and(|event| event.id.is_none()) && text.contains("[id=") {
            self.close_plan(found);
            self.unfinished = Some(text.to_owned());
        } else if let Some(event) = event {
            self.close_plan(found);
            self.take_event(&event, line, found);
        } else if let Some(section) = opening(text) {
            self.open(section, line, found);
            self.mode.is_partial |= mode::shows_a_partial_plan(text);
        } else if let Some(place) = place(text) {
            self.finish(found);
            self.place = place;
        } else if text.starts_with("Apply complete!") || text.starts_with("Destroy complete!") {
            self.close_plan(found);
            self.apply.get_or_insert_with(|| Apply::starting(line.time()));
            self.finish(found);
        } else if text.starts_with("Initializing the backend") {
            self.finish(found);
        } else {
            self.take_other(text, line, found);
            self.versions.take(text);
            if text.contains("-var-file") {
                let files = text
                    .split("-var-file")
                    .skip(1)
                    .filter_map(|rest| rest.split(['=', ' ', '"', '\'']).find(|word| !word.is_empty()));
                self.var_files = files.filter_map(lines::directory).collect();
            }
        }
    }

    fn take_other(&mut self, text: &str, line: &Line, found: &mut Found) {
        let message = apply::without_frame(text);
        let is_planning = self.text.is_none() && self.plan.is_none() && self.apply.is_none();
        if mode::shows_a_partial_plan(text) {
            self.mark_partial(found);
        } else if let Some(apply) = &mut self.apply {
            apply.take_other(text);
        } else if is_planning
            && !self.has_failed
            && (says_that_planning_failed(message) || (message.starts_with("Error: ") && !self.refreshed.is_empty()))
        {
            self.started = line.time();
            self.fail(found);
        } else if text.starts_with("Import successful!") || (is_planning && text == "Outputs:") {
            self.refreshed.clear();
        } else if let Some(mode) = Mode::of_command(text).filter(|_| self.refreshed.is_empty()) {
            self.close_plan(found);
            self.mode.add(mode);
        }
    }

    /// Terraform says so after the plan, and the instances that it refreshed were listed by then.
    fn mark_partial(&mut self, found: &mut Found) {
        self.mode.is_partial |= self.text.is_some();
        self.close_plan(found);
        if let Some(Snapshot { content: Content::Plan(plan), .. }) = &mut self.plan {
            plan.context.partial = true;
            plan.changes.retain(|change| change.action != Action::NoOp || change.moved_from.is_some());
        }
    }

    /// Notes a plan that was begun and never printed, which must not leave the one before it as the latest word.
    fn fail(&mut self, found: &mut Found) {
        let mut plan = Plan::default();
        (plan.context.partial, plan.context.broken) = (true, true);
        self.add_refreshed(&mut plan);
        self.plan = Some(self.snapshot(self.started, Content::Plan(plan)));
        self.finish(found);
        self.has_failed = true;
    }

    /// At the end of the log.
    pub fn end(&mut self, found: &mut Found) {
        if self.is_only_refreshed() && !self.has_run {
            self.fail(found);
        }
        self.finish(found);
    }

    fn is_only_refreshed(&self) -> bool {
        !self.refreshed.is_empty() && self.text.is_none() && self.plan.is_none() && self.apply.is_none()
    }

    fn take_event(&mut self, event: &Event, line: &Line, found: &mut Found) {
        let is_data = event.address.starts_with("data.") || event.address.contains(".data.");
        match event.kind {
            // A read that the plan put off.
            Kind::Refreshed if is_data && (self.apply.is_some() || self.has_deferred(event.address)) => return,
            Kind::Refreshed => {
                if self.plan.is_some() || self.apply.is_some() {
                    self.finish(found);
                }
                if self.refreshed.is_empty() {
                    (self.started, self.has_failed) = (line.time(), false);
                }
                let hash = xxh3_128(event.address.as_bytes())
                    ^ xxh3_128(event.id.unwrap_or_default().as_bytes()).rotate_left(1);
                let quiet = || {
                    let (address, known) = (Address::parse(event.address).ok_or(())?, apply::known_by(event.id));
                    Ok::<_, ()>(Arc::new(Change {
                        before: known.clone(),
                        after: known,
                        ..Change::new(Arc::new(address), Action::NoOp)
                    }))
                };
                self.refreshed.extend(self.pool.changes.by_hash(hash, quiet));
                if self.ids.len() >= MOST_IDS {
                    return;
                }
            }
            _ => {
                if self.apply.as_ref().is_some_and(Apply::has_failed) {
                    self.finish(found);
                }
                self.apply.get_or_insert_with(|| Apply::starting(line.time())).take(event);
            }
        }
        self.ids.extend(event.id.filter(|_| !is_data).map(|id| (event.address.into(), id.into())));
    }

    fn has_deferred(&self, address: &str) -> bool {
        let Some(Snapshot { content: Content::Plan(plan), .. }) = &self.plan else { return false };
        plan.changes.iter().any(|change| change.action == Action::Read && change.address.as_str() == address)
    }

    fn open(&mut self, section: Section, line: &Line, found: &mut Found) {
        let goes_on = |text: &PlanText| {
            text.section == Section::Drift || (text.section, section) == (Section::AfterSummary, Section::Outputs)
        };
        if !self.text.as_ref().is_some_and(goes_on)
            && (self.text.is_some() || self.plan.is_some() || self.apply.is_some())
        {
            self.finish(found);
        }
        let text = self.text.get_or_insert_with(|| PlanText::new(section, line));
        text.enter(section);
        text.has_failed |= line.text.contains("planned the following actions");
    }

    fn close_plan(&mut self, found: &mut Found) {
        let Some(text) = self.text.take() else { return };
        let (mut plan, faults) = text.read(self.pool, &found.hidden_elements);
        let mode = std::mem::take(&mut self.mode);
        plan.context.partial |= mode.is_partial;
        plan.context.unrefreshed = mode.is_unrefreshed && !self.refreshed.iter().any(|each| each.address.managed);
        found.warnings.extend(faults.into_iter().map(|(number, fault)| format!("{}:{number}: {fault}", self.label)));
        let id = |change: &Arc<Change>| {
            Some((
                change.moved_from.as_ref().unwrap_or(&change.address).as_str().into(),
                change.before.get("id").text()?.into(),
            ))
        };
        self.ids.extend(plan.changes.iter().filter_map(id).take(MOST_IDS));
        self.add_refreshed(&mut plan);
        self.plan = Some(self.snapshot(text.time, Content::Plan(plan)));
    }

    /// What was refreshed and is not listed has no change, unless some of the plan is missing.
    fn add_refreshed(&mut self, plan: &mut Plan) {
        let refreshed = std::mem::take(&mut self.refreshed);
        plan.context.printed = true;
        (plan.context.version, plan.context.providers) = (self.versions.tool.clone(), self.versions.providers.clone());
        let listed: HashMap<_, _> = plan.changes.iter().map(|change| (change.address.clone(), change.action)).collect();
        let drifted: HashSet<_> = plan.drift.iter().map(|drift| drift.address.clone()).collect();
        for quiet in refreshed {
            match listed.get(&quiet.address) {
                _ if !quiet.address.managed => {
                    let (address, value) = (quiet.address.clone(), quiet.before.clone());
                    plan.prior.push(Arc::new(Resource {
                        address,
                        value,
                        deposed: false,
                        dependencies: Vec::new(),
                        provider: None,
                    }));
                }
                // It is in the state, and refresh did not find it.
                Some(Action::Create) if !drifted.contains(&quiet.address) => {
                    plan.drift.push(Arc::new(Change {
                        before: quiet.before.clone(),
                        ..Change::new(quiet.address.clone(), Action::Delete)
                    }));
                }
                None if !plan.context.partial => plan.changes.push(quiet),
                _ => {}
            }
        }
    }

    fn snapshot(&self, time: Option<DateTime<Utc>>, content: Content) -> Snapshot {
        Snapshot { label: self.label.to_owned(), time, content, recorded: None, again: Vec::new() }
    }

    /// Ends the run.
    pub fn finish(&mut self, found: &mut Found) {
        self.close_plan(found);
        let apply = self.apply.take();
        if let Some(apply) = apply.as_ref().filter(|_| self.plan.is_none() && !self.refreshed.is_empty()) {
            let mut plan = Plan { changes: apply.changes(), ..Plan::default() };
            plan.context.partial = apply.has_failed();
            self.add_refreshed(&mut plan);
            self.plan = Some(self.snapshot(apply.time, Content::Plan(plan)));
        }
        let log = apply.map(|apply| self.snapshot(apply.time, Content::Log(apply.log())));
        let (snapshots, ids): (Vec<_>, _) =
            (self.plan.take().into_iter().chain(log).collect(), std::mem::take(&mut self.ids));
        self.refreshed.clear();
        self.has_run |= !snapshots.is_empty();
        found.runs.extend((!snapshots.is_empty()).then(|| Run {
            place: self.place.clone(),
            hints: self.var_files.iter().chain([&self.job]).cloned().collect(),
            ids,
            snapshots,
        }));
    }
}

fn says_that_planning_failed(line: &str) -> bool {
    line.starts_with("Planning failed. ") || line.starts_with("Error: Error acquiring the state lock")
}

/// Where the commands that follow a line are run, if it says.
fn place(line: &str) -> Option<Option<Place>> {
    let quoted = |label: &str| Some(line.split_once(label)?.1.split_once('`')?.0);
    if ["Ran Plan for ", "Ran Apply for ", "### "].iter().any(|start| line.starts_with(start)) {
        let (directory, workspace) = (lines::directory(quoted("dir: `")?), lines::directory(quoted("workspace: `")?)?);
        let directory = directory.unwrap_or(DEFAULT_WORKSPACE.to_owned());
        let name = if workspace == "default" { directory } else { format!("{directory}@{workspace}") };
        return Some(Some(Place::Named(name, quoted("project: `").and_then(lines::directory))));
    }
    let selected =
        line.strip_prefix("Switched to workspace \"").or(line.strip_prefix("Created and switched to workspace \""));
    Some(lines::directory(selected?.split_once('"')?.0).map(Place::Hinted))
}
