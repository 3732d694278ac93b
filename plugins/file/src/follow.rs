//! Looking for further files, for a source that never ends.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use longshore_plugin_api::{Error, Result};

use crate::archive::Archive;
use crate::part::{self, Likeness, Shelf};
use crate::prefix::Prefix;
use crate::{arrival, unreadable};

const PAUSE: Duration = Duration::from_millis(250);

#[derive(Debug)]
pub struct Follower {
    quiet: Duration,
    /// What was last loaded under each name.
    pub loaded: BTreeMap<String, Prefix>,
    pub next_look: Instant,
}

/// What one look found.
#[derive(Default)]
pub struct Arrivals {
    pub new: BTreeSet<String>,
    /// Files with the name and content of one that is loaded.
    pub repeated: Vec<(String, Prefix)>,
}

impl Follower {
    pub fn new(quiet: Duration) -> Self {
        Self { quiet, loaded: BTreeMap::new(), next_look: Instant::now() }
    }

    /// Sorts the complete files among `names`, which were listed at `start`.
    pub fn look<'n>(
        &mut self,
        shelf: &Shelf,
        names: impl Iterator<Item = &'n String>,
        archive: Option<&Archive>,
        start: Instant,
    ) -> Result<Arrivals> {
        let mut arrivals = Arrivals::default();
        for name in names.filter(|name| !name.split('/').any(arrival::is_temporary)) {
            let Some(file) = shelf.open(name)? else { continue };
            if !arrival::has_settled(&file, self.quiet) {
                continue;
            }
            let path = shelf.root.join(name);
            let known = self.loaded.get_mut(name).map(|known| part::compare(&file, known));
            match known.transpose().map_err(|error| unreadable(&path, &error))? {
                Some(Likeness::Same) => arrivals.repeated.push((name.clone(), self.loaded[name])),
                // Loading it again would repeat its first records.
                Some(Likeness::Grown)
                    if !archive.is_some_and(|to| to.holds(name, self.loaded[name])) =>
                {
                    return Err(Error::source_changed(format!(
                        "{} has grown since it was loaded; move it away, and give its new records in a new file",
                        path.display()
                    )));
                }
                _ => _ = arrivals.new.insert(name.clone()),
            }
        }
        // A large folder is looked at less often, so that waiting stays cheap.
        self.next_look = Instant::now() + PAUSE.max((start.elapsed() * 50).min(PAUSE * 40));
        Ok(arrivals)
    }
}
