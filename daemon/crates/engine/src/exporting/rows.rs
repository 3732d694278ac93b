//! An export's source, as packed rows under one list of columns.

use super::progress::Checkpoint;
use crate::job_sql::meanings;
use crate::site::{Site, open_feed};
use longshore_format::OutputColumn;
use longshore_host::Feed;
use longshore_job::{ExportStep, Repeats};
use longshore_model::control::{Control, POLL};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::source::{Fill, Form, Mark};
use longshore_plugin_api::{Context, Restart, Settled, Traits};

pub struct Rows<'a> {
    export: &'a ExportStep,
    pub feed: Feed,
    /// Each one's name and type. Empty until the first block.
    pub columns: Vec<(String, Option<String>)>,
    pub has_key: bool,
    /// A block of the current part has been compared with `columns`.
    is_compared: bool,
    part: String,
    /// The parts that have ended since the last checkpoint, with their fingerprints.
    ended: Vec<(String, String)>,
}

impl<'a> Rows<'a> {
    /// `context` is the export's, with the source's state, workspace and purpose.
    pub fn open(
        site: &Site,
        export: &'a ExportStep,
        mut context: Context,
        control: &Control,
    ) -> Result<Self> {
        context.repeats_are_harmless = export.source.repeats == Repeats::Load;
        meanings::check_source(&export.source, &context, &export.text, control)?;
        let feed = open_feed(site, &export.source, context, &export.text, control)?;
        let (columns, part, ended) = Default::default();
        Ok(Self { export, feed, columns, has_key: false, is_compared: false, part, ended })
    }

    /// Leaves out the parts that had ended by a checkpoint.
    pub fn settle(&mut self, checkpoint: &Checkpoint) -> Result<Mark> {
        for (name, fingerprint) in &checkpoint.parts {
            if self.feed.settle(name, fingerprint)? == Settled::Different {
                return Err(Fault::new(
                    Cause::SourceChanged,
                    format!("{name} has changed since it was read"),
                ));
            }
        }
        Ok(serde_json::from_str(&checkpoint.mark).unwrap_or_default())
    }

    pub fn resume(
        &mut self,
        checkpoint: &Checkpoint,
        columns: &[(String, Option<String>)],
    ) -> Result<()> {
        let mark = self.settle(checkpoint)?;
        (self.columns, self.part) = (columns.into(), mark.part.clone().unwrap_or_default());
        self.feed.resume(&mark).map_err(|fault| self.blame(fault))
    }

    /// Reads on until rows are pending, or the source has ended with none. The columns are known then.
    pub fn start(&mut self, control: &Control) -> Result<()> {
        while self.feed.pending().is_empty() && self.fill()? {
            control.proceed()?;
        }
        if self.columns.is_empty() {
            return Err(self
                .export
                .text
                .mistake("source", "the source gave no rows, and so no columns"));
        }
        Ok(())
    }

    /// Waits a moment for more rows. False at the end.
    pub fn fill(&mut self) -> Result<bool> {
        match self.feed.fill(POLL).map_err(|fault| self.blame(fault))? {
            Fill::End => return Ok(false),
            Fill::PartBegins(name) => {
                (self.part, self.is_compared) = (name, false);
                // A block of no rows may be all that the part has.
                if *self.feed.form() != Form::Bytes {
                    self.compare()?;
                }
            }
            Fill::Data => self.compare()?,
            Fill::PartEnds { fingerprint } => {
                self.ended.extend(fingerprint.map(|it| (self.part.clone(), it)))
            }
            Fill::Idle | Fill::MemberBegins(_) | Fill::MemberEnds => {}
        }
        Ok(true)
    }

    fn compare(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.is_compared, true) {
            return Ok(());
        }
        let found = self.feed.columns()?;
        if found.is_empty() {
            let why = format!(
                "module `{}` gives bytes, and an export needs rows",
                self.export.source.module
            );
            return Err(self
                .export
                .text
                .mistake("source.module", why)
                .advise("Load them into a table, and export that."));
        }
        self.has_key = found.iter().any(|(_, facts)| facts.in_key);
        let found = Vec::from_iter(found.into_iter().map(|(name, facts)| (name, facts.sql_type)));
        if !self.columns.is_empty() && self.columns != found {
            return Err(Fault::new(
                Cause::SourceChanged,
                "the source's columns or their types have changed",
            ));
        }
        self.columns = found;
        Ok(())
    }

    /// Whether the rows come in the same order again.
    pub fn can_resume(&self) -> bool {
        match self.feed.restart() {
            Restart::Seek => true,
            Restart::Replay => self.has_key,
            Restart::Never => false,
        }
    }

    pub fn output_columns(&self) -> Vec<OutputColumn> {
        self.columns
            .iter()
            .cloned()
            .map(|(name, declared)| OutputColumn { name, declared })
            .collect()
    }

    /// The source's half of a checkpoint, after so many `rows`.
    pub fn checkpoint(&mut self, rows: u64) -> Checkpoint {
        let mark = serde_json::json!(self.feed.mark()).to_string();
        Checkpoint { rows, mark, parts: std::mem::take(&mut self.ended), ..Checkpoint::default() }
    }

    /// What the source leaves for the next run, once it has ended.
    pub fn state(&mut self) -> Result<Vec<u8>> {
        if self.export.source.has(Traits::KEEPS_STATE) { self.feed.state() } else { Ok(Vec::new()) }
    }

    fn blame(&self, fault: Fault) -> Fault {
        match self.export.source.query() {
            Some((key, _)) if fault.cause == Cause::Job && !self.export.text.is_flags() => {
                self.export.text.mistake(key, &fault.message).advise(fault.advice())
            }
            _ => fault,
        }
    }
}
