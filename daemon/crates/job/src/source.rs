//! The `[source]` table: the keys that are the host's, and what a job may ask of a module.

use crate::{Allow, Flavor, JobText, Surroundings, interval, sql};
use longshore_connect::Address;
use longshore_host::{Declarations, Modules, Placement, bundled_declarations, is_bundled};
use longshore_model::control::Control;
use longshore_model::fault::Result;
use serde::Deserialize;
use serde_json::{Map, Value};
use std::path::Path;

#[derive(Clone)]
pub struct Source {
    pub module: String,
    pub options: serde_json::Map<String, serde_json::Value>,
    pub placement: Placement,
    /// What the option `connection` names.
    pub connection: Option<Address>,
    pub repeats: Repeats,
    pub trust_eof: bool,
    /// `--source` gave it, in place of the job's own.
    pub stands_in: bool,
    /// The option `path` before [`Source::anchor`]. An open run is bound to it as it was typed.
    pub(crate) typed_path: Option<serde_json::Value>,
    /// What a module that is not bundled says of itself, once [`Source::describe`] has asked.
    about: std::sync::Arc<std::sync::OnceLock<longshore_host::About>>,
}

/// What becomes of a file that is in doubt.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Repeats {
    #[default]
    Refuse,
    Load,
    Skip,
}

impl Source {
    /// Puts a file or a glob in place of whatever the job reads.
    pub(crate) fn replace_with(&mut self, path: &str) {
        self.options = Map::from_iter([("path".to_owned(), path.into())]);
        (self.module, self.placement, self.connection) = ("file".into(), Placement::Here, None);
        (self.stands_in, self.about) = (true, Default::default());
    }

    /// Has the module say what its options are. Until then they are all secrets.
    pub fn describe(&self, modules: &Modules, control: &Control) -> Result<()> {
        if !is_bundled(&self.module) && self.about.get().is_none() {
            _ = self.about.set(modules.about(&self.module, self.placement, control)?);
        }
        Ok(())
    }

    pub fn declarations(&self) -> Declarations {
        let declared = self.about.get().map(|about| &about.options);
        bundled_declarations(&self.module).or(declared).cloned().unwrap_or_default()
    }

    /// Whether a `commit` that it has missed must be made again. No bundled module needs that: loaded
    /// files are archived when they are next met, and a pipe's fallback file goes with its run.
    pub fn awaits_commits(&self) -> bool {
        self.about.get().is_some_and(|about| about.commits)
    }

    /// Makes a relative path absolute. An import has no folder of its own, so the same words typed
    /// in two folders mean two files.
    pub fn anchor(&mut self, folder: &Path) {
        let Some(typed) = self.path().filter(|path| self.module == "file" && !path.is_empty())
        else {
            return;
        };
        if let Some(whole) = folder.join(typed).to_str() {
            self.typed_path = self.options.insert("path".into(), whole.into());
        }
    }

    pub fn path(&self) -> Option<&str> {
        self.options.get("path")?.as_str()
    }

    pub fn is_standard_input(&self) -> bool {
        self.is_written_by_another() && self.path().is_none_or(|path| path == "-")
    }

    /// Whether a writer that dies would look like one that has finished.
    pub fn ends_unproven(&self) -> bool {
        self.is_written_by_another() && !self.options.contains_key("end_marker") && !self.trust_eof
    }

    /// Whether it is standard input or a FIFO.
    pub fn is_written_by_another(&self) -> bool {
        self.module == "pipe" && !self.options.contains_key("command")
    }

    pub(crate) fn parse(
        mut options: Map<String, Value>,
        text: &JobText,
        around: &Surroundings,
    ) -> Result<Self> {
        let mistake = |key: &str, why: &str| text.mistake(&format!("source.{key}"), why);
        let module = match options.remove("module") {
            None => "file".to_owned(),
            Some(Value::String(module)) => module,
            Some(_) => return Err(mistake("module", "a module's name is a string")),
        };
        let bundled = is_bundled(&module);
        let listed = |allow: &Allow| bundled || allow.modules.contains(&module);
        (around.require(listed, &format!("the module {module}"), "modules"))
            .map_err(|why| mistake("module", &why))?;
        let harmless = |allow: &Allow| allow.commands || !options.contains_key("command");
        (around.require(harmless, "commands", "commands"))
            .map_err(|why| mistake("command", &why))?;
        let connection = match options.get("connection") {
            Some(Value::String(name)) => {
                Some(around.connection(name).map_err(|why| mistake("connection", &why))?)
            }
            _ => None,
        };

        // Two copies of SQLite in one process would cancel each other's locks on a file.
        let is_sqlite = |url: &str| url.trim().to_ascii_lowercase().starts_with("sqlite:");
        let own_sqlite = module == "sql"
            && (connection.as_ref().is_some_and(Address::is_file)
                || options.get("url").and_then(Value::as_str).is_some_and(is_sqlite));
        let isolate = match options.remove("isolate") {
            None => !bundled || own_sqlite,
            Some(Value::Bool(false)) if own_sqlite => {
                return Err(mistake("isolate", "a SQLite source is always isolated"));
            }
            Some(Value::Bool(false)) if !bundled && around.permit.is_some() => {
                let why = "the service isolates every module that is not bundled";
                return Err(mistake("isolate", why));
            }
            Some(Value::Bool(isolate)) => isolate,
            Some(_) => return Err(mistake("isolate", "`isolate` is true or false")),
        };
        let placement = match (isolate, options.remove("hang_seconds")) {
            (false, None) => Placement::Here,
            (false, Some(_)) => return Err(mistake("hang_seconds", "this needs isolate = true")),
            (true, None) => Placement::Isolated { hang: Placement::HANG },
            (true, Some(seconds)) => {
                let hang = interval(seconds.as_f64().unwrap_or_default());
                Placement::Isolated { hang: hang.map_err(|why| mistake("hang_seconds", why))? }
            }
        };
        let repeats = options.remove("repeats").map(serde_json::from_value).transpose();
        let why = "`repeats` is \"refuse\", \"load\" or \"skip\"";
        let repeats = repeats.map_err(|_| mistake("repeats", why))?.unwrap_or_default();
        let trust_eof = options.remove("trust_eof").map_or(Some(false), |it| it.as_bool());
        let trust_eof =
            trust_eof.ok_or_else(|| mistake("trust_eof", "`trust_eof` is true or false"))?;
        let (stands_in, typed_path) = (false, None);
        Ok(Self {
            module,
            options,
            placement,
            connection,
            repeats,
            trust_eof,
            stands_in,
            typed_path,
            about: Default::default(),
        })
    }

    /// Holds the database that the `sql` module reads to the limits on the job's `target`.
    pub(crate) fn check_database(
        &self,
        target: &Address,
        before: &[String],
        text: &JobText,
        folder: &Path,
        around: &Surroundings,
    ) -> Result<()> {
        let (key, address) = match (self.options.get("url"), &self.connection) {
            _ if self.module != "sql" => return Ok(()),
            (Some(Value::String(url)), _) => ("source.url", around.address(url, folder)),
            (_, Some(address)) => ("source.connection", Ok(address.clone())),
            _ => return Ok(()),
        };
        let address = address.map_err(|why| text.mistake(key, why))?;
        // Its reading would keep the target's every commit waiting.
        if address.is_file() && address.place() == target.place() {
            let why = "a SQLite source cannot be the job's own database; read a copy of the file";
            return Err(text.mistake(key, why));
        }
        // The source would not see the change, and would wait for a lock that waits for the source.
        let flavor = Flavor::of(target);
        let tables =
            if address.place() == target.place() { self.tables(flavor) } else { Vec::new() };
        for (index, entry) in before.iter().enumerate() {
            let touched = ["update", "truncate", "table", "from", "into", "view"];
            let changes =
                |it: &&String| sql::words(it, flavor).first().is_none_or(|it| it != "create");
            let commands = sql::commands(entry, flavor);
            let mut names = commands
                .iter()
                .filter(changes)
                .flat_map(|it| sql::names_after(&touched, it, flavor));
            if let Some(table) = names.find(|it| tables.contains(it)) {
                let why = format!(
                    "the source is opened before this commits, so it cannot work on {table}; run it ahead of the job"
                );
                return Err(text.mistake(&format!("database.before.{index}"), why));
            }
        }
        Ok(())
    }

    /// The tables that the `sql` module is seen to read.
    fn tables(&self, flavor: Flavor) -> Vec<String> {
        let option = |key| self.options.get(key).and_then(Value::as_str).unwrap_or_default();
        let sql = format!("{}\n from {}", option("query"), option("table"));
        sql::names_after(&["from", "join"], &sql, flavor)
    }
}
