//! What each plan does to each instance: the prior, live and desired values, whether that was applied, and what
//! upstream accounts for it. Plans that only repeat the one before add nothing.

mod series;
mod step;
mod target;
pub mod upstream;

use std::ops::Deref;

use rayon::prelude::*;

use super::fleet::{Fleet, InstanceId};

pub use series::{Occurrence, Series, Start};
pub use step::{Applied, Step, recorded_prior};
pub use target::Target;

/// The fleet, with the changes of each of its instances.
pub struct Evidence<'a> {
    fleet: Fleet<'a>,
    changes: Vec<Vec<Changes>>,
}

#[derive(Default)]
pub struct Changes {
    pub steps: Vec<Step>,
    /// The same changes, sorted by what they change, so that each can be judged by itself.
    pub series: Vec<Series>,
}

impl<'a> Evidence<'a> {
    pub fn new(fleet: Fleet<'a>) -> Self {
        let of_instance = |id: InstanceId| {
            let steps = step::steps(&fleet, id);
            Changes { series: series::gather(&fleet, id, &steps), steps }
        };
        let of_workspace = |workspace| {
            let ids: Vec<_> = fleet.ids_in(workspace).collect();
            ids.into_par_iter().map(of_instance).collect()
        };
        Self { changes: (0..fleet.workspace_count()).into_par_iter().map(of_workspace).collect(), fleet }
    }

    pub fn changes(&self, id: InstanceId) -> &Changes {
        &self.changes[id.workspace][id.at]
    }

    /// Every series of a resource or data source.
    pub fn series(&self) -> impl Iterator<Item = (InstanceId, &Series)> {
        self.ids().flat_map(|id| self.changes(id).series.iter().map(move |series| (id, series)))
    }
}

impl<'a> Deref for Evidence<'a> {
    type Target = Fleet<'a>;

    fn deref(&self) -> &Fleet<'a> {
        &self.fleet
    }
}

impl Changes {
    pub fn step_at(&self, run: usize) -> Option<&Step> {
        self.steps.get(self.steps.partition_point(|step| step.last < run)).filter(|step| step.first <= run)
    }
}
