//! TPT job scripts, translated into a job file's keys. `docs/coming-from-tpt.md` is the manual.
//!
//! A script is cut into tokens, its includes and variables are put in, and each APPLY becomes a
//! step. What runs is the job file that `convert` prints, so the two cannot differ; only its
//! mistakes are shown in the script.

mod apply;
mod attributes;
mod cast;
mod cursor;
mod ddl;
mod dml;
mod expand;
mod expression;
mod fields;
mod lexer;
mod names;
mod producer;
mod script;
mod select;
mod step;
mod transact;
mod types;
mod unused;

use self::expand::{Expander, Values};
use self::script::Script;
use self::step::Steps;
use longshore_connect::Address;
use longshore_job::{Flavor, Job, JobText, Surroundings, written};
use longshore_model::fault::Result;
use std::path::Path;
use toml::{Table, Value};

/// The most that a script may grow to, with each variable and field counted once for each use.
const MOST_BYTES: usize = 16 << 20;

type Parsed<T> = Result<T, Mistake>;

/// Where something was written: in the script, or in one of its includes.
#[derive(Debug, Clone, Copy)]
struct Place {
    file: usize,
    offset: usize,
    /// It stands for a value from outside the script, so nothing lies after it.
    pinned: bool,
    /// It is such a value, and the script does not say that it is SQL.
    is_value: bool,
}

#[derive(Debug)]
struct Mistake {
    at: Place,
    message: String,
}

impl Place {
    const START: Self = Self { file: 0, offset: 0, pinned: false, is_value: false };

    fn after(self, bytes: usize) -> Self {
        if self.pinned { self } else { Self { offset: self.offset + bytes, ..self } }
    }

    fn pinned(self, is_value: bool) -> Self {
        Self { pinned: true, is_value, ..self }
    }
}

impl Mistake {
    fn new(at: Place, message: impl Into<String>) -> Self {
        Self { at, message: message.into() }
    }

    fn too_large(at: Place) -> Self {
        Self::new(at, "variables, includes and aliases make the script larger than 16 MiB")
    }

    fn unsupported(at: Place, what: &str) -> Self {
        Self::new(at, format!("{what} is not supported"))
    }
}

pub struct Translation {
    /// They name no database.
    pub keys: Table,
    pub tdp_id: Option<String>,
    pub warnings: Vec<String>,
    /// Dotted keys, each with the file and the offset that it came from.
    pub origins: Vec<(String, JobText, usize)>,
}

/// Reads a job file or a script, whichever `text` is. Relative paths in it start at `folder`.
pub fn parse_job(text: JobText, folder: &Path, around: &Surroundings) -> Result<Job> {
    if !text.is_script() {
        return Job::parse(text, folder, around);
    }
    let mut translation = translate(&text, folder, around)?;
    let warnings = std::mem::take(&mut translation.warnings);
    let text = translation.into_job_file(&text, around)?;
    let mut job = Job::parse(text, folder, around)?;
    job.warnings = warnings;
    Ok(job)
}

/// Includes start at `folder`.
pub fn translate(text: &JobText, folder: &Path, around: &Surroundings) -> Result<Translation> {
    let (mut files, values) = (vec![text.clone()], Values::given(around)?);
    let open = text.path.canonicalize().into_iter().collect();
    let expander = Expander { files: &mut files, values, roots: around.roots(), open, size: 0 };
    read(expander, folder, around).map_err(|Mistake { at, message }| {
        files[at.file]
            .mistake_at(Some(at.offset), &message)
            .advise("Correct the script and run it again.")
    })
}

fn read(mut expander: Expander, folder: &Path, around: &Surroundings) -> Parsed<Translation> {
    let mut tokens = Vec::new();
    expander.expand(folder, &mut tokens)?;
    let tokens = lexer::nest(tokens)?;
    let script = Script::parse(&tokens)?;
    if let Some((_, apply)) = script.steps.get(Job::MOST_STEPS) {
        return Err(Mistake::new(apply.at, format!("a job has at most {} steps", Job::MOST_STEPS)));
    }
    let mut steps = Steps {
        script: &script,
        values: &expander.values,
        tables: Default::default(),
        tdp_id: None,
        warnings: Vec::new(),
        around,
        size: 0,
    };
    let mut translated = Vec::new();
    // The SQL depends on the database, which the first pass may have to find.
    let mut flavor = around.database.as_ref().map(Flavor::of).unwrap_or_default();
    for _ in 0..2 {
        (steps.tables.flavor, steps.warnings, steps.size) = (flavor, Vec::new(), 0);
        translated =
            script.steps.iter().map(|(_, apply)| steps.translate(apply)).collect::<Parsed<_>>()?;
        let named =
            || connection(around, &steps.tdp_id.as_ref()?.value).map(|(_, address)| address);
        flavor = around.database.as_ref().or_else(named).map(Flavor::of).unwrap_or_default();
        if flavor == steps.tables.flavor {
            break;
        }
    }
    steps.warnings.extend(unused::variables(&expander.values, script.name.at())?);
    let mut origins = vec![("name".to_owned(), script.name.at())];
    origins.push(("database".into(), steps.tdp_id.as_ref().unwrap_or(&script.name).at()));
    let mut keys = Table::new();
    if translated.len() == 1 && !translated[0].keys.contains_key("sql") {
        let only = translated.remove(0);
        origins.extend(only.origins);
        keys = only.keys;
    }
    let mut listed = Vec::new();
    for (index, (mut step, (name, _))) in translated.into_iter().zip(&script.steps).enumerate() {
        step.keys.extend(name.as_ref().map(|name| ("name".into(), name.as_str().into())));
        origins.extend(
            step.origins.into_iter().map(|(key, at)| {
                (format!("step.{index}.{key}").trim_end_matches('.').to_owned(), at)
            }),
        );
        listed.push(Value::Table(step.keys));
    }
    keys.extend((!listed.is_empty()).then(|| ("step".into(), listed.into())));
    keys.insert("name".into(), script.name.value.as_str().into());
    let (files, mut warned) = (&*expander.files, std::collections::HashSet::new());
    let warnings = steps
        .warnings
        .iter()
        .filter(|(_, warning)| warned.insert(warning.to_lowercase()))
        .take(100);
    Ok(Translation {
        keys,
        warnings: warnings
            .map(|(at, warning)| {
                format!("warning: {}: {warning}", files[at.file].line_at(at.offset))
            })
            .collect(),
        tdp_id: steps.tdp_id.map(|id| id.value),
        origins: origins
            .into_iter()
            .map(|(key, at)| (key, files[at.file].clone(), at.offset))
            .collect(),
    })
}

/// The named connection that a `TdpId` stands for.
fn connection<'a>(around: &'a Surroundings, tdp_id: &str) -> Option<(&'a String, &'a Address)> {
    around.connections.iter().find(|(name, _)| name.eq_ignore_ascii_case(tdp_id.trim()))
}

impl Translation {
    /// The job file to run, whose mistakes point into the script.
    fn into_job_file(mut self, script: &JobText, around: &Surroundings) -> Result<JobText> {
        let named = self.tdp_id.as_ref().and_then(|id| connection(around, id));
        let database =
            Table::from_iter(named.map(|(name, _)| ("connection".into(), name.as_str().into())));
        self.keys.insert("database".into(), database.into());
        let text = JobText::translated(&script.path, &written(&self.keys), self.origins);
        if named.is_none() && around.database.is_none() {
            let why = self.tdp_id.map_or("the script has no TdpId".into(), |id| {
                format!("no connection is named {id}, and a TdpId is never dialled")
            });
            return Err(text.mistake("database", why).advise(
                "Give --database URL, or name a connection after the TdpId in the configuration.",
            ));
        }
        Ok(text)
    }
}
