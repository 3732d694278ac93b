//! Loaders that take turns at the same task.

use crate::figures::{self, Figures};
use crate::loader::{Load, Loader};
use crate::setting::Setting;
use crate::start::{self, Start};
use longshore_tests::Backend;
use longshore_tests::bench::{Input, Link};
use std::time::Duration;

pub const ROUND_TRIP: Duration = Duration::from_millis(20);

pub struct Comparison {
    pub title: String,
    pub ground: Ground,
    /// Ratios are to the first.
    pub trials: Vec<Trial>,
}

/// Comparisons on the same ground take their turns together, and share the trials that they have
/// in common.
#[derive(Clone, Copy, PartialEq)]
pub struct Ground {
    pub backend: Backend,
    pub start: Start,
    /// The window in bytes, if the database is [`ROUND_TRIP`] away.
    pub window: Option<usize>,
}

#[derive(Clone, PartialEq)]
pub struct Trial {
    pub loader: Loader,
    pub input: Input,
}

impl Comparison {
    pub fn new(
        title: &str,
        (backend, start): (Backend, Start),
        input: &Input,
        loaders: impl IntoIterator<Item = Loader>,
    ) -> Self {
        let trials = loaders.into_iter().map(|loader| Trial { loader, input: input.clone() });
        let ground = Ground { backend, start, window: None };
        Self { title: title.into(), ground, trials: trials.collect() }
    }
}

pub fn run(setting: &Setting, mut comparisons: Vec<Comparison>) {
    comparisons.retain(|it| setting.backends.contains(&it.ground.backend));
    for comparison in &mut comparisons {
        let first = comparison.trials[0].clone();
        comparison.trials.retain(|trial| match trial.loader {
            Loader::Peer(_) => setting.peers || *trial == first,
            Loader::Limit(_) => setting.limits,
            _ => true,
        });
    }
    while let Some(ground) = comparisons.first().map(|it| it.ground) {
        let together: Vec<_> = comparisons.extract_if(.., |it| it.ground == ground).collect();
        let mut trials: Vec<&Trial> = Vec::new();
        for trial in together.iter().flat_map(|it| &it.trials) {
            if !trials.contains(&trial) && trial.loader.is_installed() {
                trials.push(trial);
            }
        }
        let figures = ground.take_turns(setting, &trials);
        for comparison in &together {
            let row = |trial: &Trial| {
                let own = trials.iter().position(|it| *it == trial).map(|at| &figures[at][..]);
                (trial.loader.name(ground.backend, ground.start), own.unwrap_or_default())
            };
            let megabytes = comparison.trials[0].input.megabytes();
            let title = format!("{:?}: {} ({megabytes:.0} MB)", ground.backend, comparison.title);
            figures::print(&title, &comparison.trials.iter().map(row).collect::<Vec<_>>());
        }
    }
}

/// The order of `count` loaders in one of `turns`. Each turn starts further on in the list.
pub fn rotation(count: usize, turn: u64, turns: u64) -> impl Iterator<Item = usize> {
    let first = turn as usize * (count / turns as usize).max(1);
    (first..first + count).map(move |it| it % count)
}

impl Ground {
    fn take_turns(self, setting: &Setting, trials: &[&Trial]) -> Vec<Vec<Figures>> {
        let original = self.start.original(setting, &trials[0].input);
        let mut figures: Vec<_> = trials.iter().map(|_| Vec::new()).collect();
        for turn in 0..setting.turns {
            for at in rotation(trials.len(), turn, setting.turns) {
                let Trial { loader, input } = trials[at];
                // An input that is larger than was asked for gets only one turn.
                if turn > 0 && input.rows() > setting.rows {
                    continue;
                }
                let site = match &original {
                    Some(original) => start::copy_of(setting, original),
                    None => setting.site_for(self.backend, input),
                };
                let link = self.window.map(|window| Link::to(&site.db, ROUND_TRIP, window));
                let url = link.as_ref().map_or(site.db.url(), |link| link.url().to_owned());
                let load = Load { site: &site, url: &url, start: self.start, input };
                figures[at].push(Figures::of(setting, loader, &load));
                let name = loader.name(self.backend, self.start);
                input.check(&site.db, self.start.kept(input), &name);
            }
        }
        figures
    }
}
