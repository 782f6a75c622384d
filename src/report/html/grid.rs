//! A finding's timeline as a grid of resources by runs.

use std::collections::BTreeSet;

use crate::report::finding::{Finding, Mark, RunLabel, Timeline, TimelineCell, TimelineRow, Verdict};

/// With more runs than this, the columns are narrow.
const MOST_WIDE: usize = 12;

pub struct Grid<'a> {
    pub columns: Vec<Column<'a>>,
    pub rows: Vec<Row<'a>>,
    /// The points of a line through the rivals' turns. A cell is two units each way.
    pub zigzag: Option<String>,
}

pub struct Column<'a> {
    pub workspace: &'a str,
    pub run: &'a RunLabel,
    position: usize,
}

pub struct Row<'a> {
    pub workspace: &'a str,
    pub instance: &'a TimelineRow,
    /// None under a run of another workspace.
    pub cells: Vec<Option<TimelineCell>>,
    is_root: bool,
}

impl<'a> Grid<'a> {
    /// Rivals in different workspaces are seen to take turns only on one axis, and that needs each run's time.
    pub fn all(finding: &'a Finding) -> Vec<Self> {
        let is_timed = finding.timelines.iter().flat_map(|timeline| &timeline.runs).all(|run| run.time.is_some());
        let together = if is_timed { finding.timelines.len().max(1) } else { 1 };
        finding.timelines.chunks(together).map(|timelines| Self::new(finding, timelines)).collect()
    }

    fn new(finding: &Finding, timelines: &'a [Timeline]) -> Self {
        let (mut columns, mut rows) = (Vec::new(), Vec::new());
        for Timeline { workspace, runs, .. } in timelines {
            columns.extend(runs.iter().enumerate().map(|(position, run)| Column { workspace, run, position }));
        }
        if timelines.len() > 1 {
            columns.sort_by_key(|column| column.run.time);
        }
        for Timeline { workspace, rows: instances, .. } in timelines {
            for instance in instances {
                let cell = |column: &Column| {
                    instance.cells.get(column.position).copied().filter(|_| column.workspace == workspace)
                };
                let is_root =
                    finding.roots.iter().any(|root| root.workspace == *workspace && root.address == instance.address);
                rows.push(Row { workspace, instance, cells: columns.iter().map(cell).collect(), is_root });
            }
        }
        let zigzag = if finding.verdict == Verdict::FlipFlop { zigzag(&rows, columns.len()) } else { None };
        Self { columns, rows, zigzag }
    }

    /// The signs that it uses, each with whether it is shown as applied.
    pub fn legend(&self) -> BTreeSet<(Mark, bool)> {
        let cells = self.rows.iter().flat_map(|row| row.cells.iter().flatten());
        cells.filter(|cell| cell.mark != Mark::Absent).map(|cell| (cell.mark, cell.applied)).collect()
    }

    pub fn is_dense(&self) -> bool {
        self.columns.len() > MOST_WIDE
    }
}

fn zigzag(rows: &[Row], runs: usize) -> Option<String> {
    let roots = || rows.iter().enumerate().filter(|(_, row)| row.is_root);
    let turn = |run: usize| {
        let changes = |row: &Row| {
            row.cells[run].is_some_and(|cell| !matches!(cell.mark, Mark::Unchanged | Mark::Absent | Mark::Read))
        };
        let (first, _) = roots().find(|(_, row)| changes(row))?;
        // A run that changes them all, as the first does, is nobody's turn.
        roots().any(|(_, row)| !changes(row)).then_some((run, first))
    };
    let turns: Vec<_> = (0..runs).filter_map(turn).collect();
    let points = turns.iter().map(|(run, row)| format!("{},{}", 2 * run + 1, 2 * row + 1));
    let handovers = turns.windows(2).filter(|pair| pair[0].1 != pair[1].1).count();
    (handovers >= 2).then(|| points.collect::<Vec<_>>().join(" "))
}
