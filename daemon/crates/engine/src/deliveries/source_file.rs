//! One file of a source, and how it compares with what the job has loaded.

use super::history::History;
use crate::reading::gauge::Stretch;
use longshore_database::ledger::delivery::{Content, Delivery};
use longshore_format::Extent;
use longshore_model::state::Likeness;
use longshore_plugin_api::Listed;
use std::path::Path;
use std::sync::Arc;

pub struct SourceFile {
    pub listed: Listed,
    /// The source lists it first.
    pub is_first: bool,
    pub likeness: Likeness,
    /// The delivery that `likeness` is about, or `None` for a new file. Its number is 0 if it is
    /// another file of this run.
    pub like: Option<Arc<Delivery>>,
    /// The latest delivery at its path.
    pub previous: Option<Arc<Delivery>>,
    /// `previous` came from a file of the same name in another folder, which is still there.
    pub is_elsewhere: bool,
    /// Set if the file had to be read.
    pub content: Option<Content>,
    /// How many of its first records were loaded before, if it has grown since.
    pub start: Option<Extent>,
    pub has_records: bool,
    /// It has not even a header.
    pub is_headless: bool,
    /// A later file of the glob that was loaded, and is there no more.
    pub later_gone: Option<String>,
    /// An earlier file of the glob with the same records, which a `replace` would load beside it.
    pub twin: Option<String>,
}

impl SourceFile {
    pub(super) fn new(listed: Listed, is_first: bool, previous: Option<Arc<Delivery>>) -> Self {
        let is_elsewhere = previous
            .as_ref()
            .is_some_and(|it| it.part.place != listed.place && Path::new(&it.part.place).exists());
        let (like, content, start, later_gone) = Default::default();
        let (likeness, has_records, is_headless) = (Likeness::New, true, false);
        Self {
            listed,
            is_first,
            likeness,
            like,
            previous,
            is_elsewhere,
            content,
            start,
            has_records,
            is_headless,
            later_gone,
            twin: None,
        }
    }

    pub(super) fn whole(&self) -> Stretch<'_> {
        Stretch { name: &self.listed.name, is_first: self.is_first, limit: u64::MAX }
    }

    /// Its path as messages show it.
    pub fn path(&self) -> &str {
        if self.listed.path.is_empty() { &self.listed.name } else { &self.listed.path }
    }

    /// Whether it is as it was loaded, here or under another name.
    pub fn is_unchanged(&self) -> bool {
        matches!(self.likeness, Likeness::Same | Likeness::Moved)
    }

    /// Whether it is unchanged, and its rows have not been taken out since.
    pub fn is_settled(&self, history: &History) -> bool {
        self.is_unchanged() && self.like.as_ref().is_some_and(|it| !history.is_emptied(it))
    }

    /// Whether it is unchanged, and is not an older file that has been put in the place of the
    /// latest.
    pub fn is_as_before(&self) -> bool {
        let since = |delivery: &Option<Arc<Delivery>>| delivery.as_ref().map(|it| it.since);
        self.is_unchanged()
            && (self.previous.is_none() || since(&self.previous) == since(&self.like))
    }

    /// Whether its stamp shows that nothing has touched it since it was loaded.
    pub(super) fn is_untouched(&self) -> bool {
        let stamp = &self.listed.stamp;
        let has_stamp = |it: &Arc<Delivery>| it.part.stamp == *stamp && it.stopped_after.is_none();
        stamp.is_some() && self.previous.as_ref().is_some_and(has_stamp)
    }

    pub(super) fn take_as_same(&mut self) {
        (self.likeness, self.like) = (Likeness::Same, self.previous.clone());
        self.has_records = self.like.as_ref().is_some_and(|it| it.content.records() != Some(0));
    }
}
