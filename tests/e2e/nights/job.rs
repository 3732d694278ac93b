//! The job, and its table.

use super::{one_in, pick};
use fastrand::Rng;

/// The file that a job names, if it has no glob.
pub const NAMED: &str = "in/b/50.csv";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Update,
    Load,
    Stream,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule {
    /// The last record of a key wins.
    Upsert,
    /// The first record of a key wins.
    InsertNew,
    /// The table has no key.
    Append,
    /// The records of a key are added up.
    Sum,
    /// The table becomes equal to the files. The first record of a key wins.
    Sync,
    /// As [`Self::Upsert`], but a row that an earlier run wrote is kept as a closed one.
    History,
}

/// The source's `path`. Each matches all that the one before it does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reach {
    File,
    Folder,
    Folders,
}

/// `source.repeats`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Repeats {
    Refuse,
    Load,
    Skip,
}

#[derive(Clone, Copy, Debug)]
pub struct Job {
    pub table: &'static str,
    /// The folder that has its `in` and its `done`, with a slash. Empty for the site's own.
    pub home: &'static str,
    pub operator: Operator,
    pub rule: Rule,
    pub reach: Reach,
    pub repeats: Repeats,
    pub archives: bool,
    /// `commit = "checkpointed"`, which a stream does not have.
    pub in_ranges: bool,
    /// The route that it asks for. A stream has none.
    pub route: Option<&'static str>,
    pub connections: u32,
    /// Its rule gives each field to its column, and leaves the mark to the table.
    pub is_plain: bool,
    pub interval: usize,
    pub pack: usize,
    /// The two digits of [`Self::mark`]: one is written in the rule, and one is a variable.
    pub in_rule: u32,
    pub in_variable: u32,
}

impl Job {
    pub fn draw(random: &mut Rng) -> Self {
        use {Operator::*, Rule::*};
        let operator = pick(random, &[Update, Update, Stream, Stream, Load]);
        let rules: &[Rule] = match operator {
            Load => &[InsertNew, Append],
            _ => &[Upsert, Upsert, Upsert, InsertNew, Append, Append, Append, Sum],
        };
        let repeats = pick(random, &[Repeats::Load, Repeats::Skip]);
        Self {
            table: "t",
            home: "",
            operator,
            rule: pick(random, rules),
            reach: pick(random, &[Reach::File, Reach::Folder, Reach::Folder, Reach::Folders]),
            repeats: if one_in(random, 5) { repeats } else { Repeats::Refuse },
            archives: one_in(random, 3),
            in_ranges: one_in(random, 3),
            route: None,
            connections: 1,
            is_plain: false,
            interval: random.usize(2..=4),
            pack: random.usize(1..=3),
            in_rule: 1,
            in_variable: 1,
        }
    }

    /// Sends the job by one of the routes that it can take.
    pub fn routed(self, random: &mut Rng, postgres: bool) -> Self {
        let connections = if postgres { random.u32(1..=3) } else { 1 };
        let inserts = matches!(self.rule, Rule::InsertNew | Rule::Append);
        let (route, connections) = match self.operator {
            // Without a key the stream would get lanes, which this model does not know.
            Operator::Stream if postgres && self.rule == Rule::InsertNew => {
                return Self { connections: 3, is_plain: true, ..self };
            }
            Operator::Stream => return self,
            _ if self.in_ranges => ("staged", connections),
            Operator::Update if inserts && !one_in(random, 3) => ("swap", connections),
            _ => pick(random, &[("direct", 1), ("direct", 1), ("staged", connections)]),
        };
        Self { route: Some(route), connections, is_plain: route == "swap", ..self }
    }

    /// With a rule that stages all of its records, and applies them at once.
    pub fn staged(self, rule: Rule, random: &mut Rng, postgres: bool) -> Self {
        let connections = if postgres { random.u32(1..=3) } else { 1 };
        Self { operator: Operator::Update, rule, connections, in_ranges: false, ..self }
    }

    pub fn overlapped(self) -> Self {
        let (operator, route) = (Operator::Update, Some("overlapped"));
        Self { operator, route, connections: 2, in_ranges: false, ..self }
    }

    /// Whether a run may have no checkpoint before it is applied.
    pub fn may_go_direct(&self) -> bool {
        self.route == Some("direct")
    }

    /// Whether applying a record twice does no harm.
    pub fn sets(&self) -> bool {
        matches!(self.rule, Rule::Upsert | Rule::InsertNew | Rule::History)
    }

    /// Whether readers may see a part of a run's records.
    pub fn commits_in_parts(&self) -> bool {
        self.operator == Operator::Stream || self.in_ranges
    }

    /// Goes into each row, so that the table shows which rules loaded it.
    pub fn mark(&self) -> u32 {
        self.in_rule * 10 + self.in_variable
    }

    pub fn matches(&self, path: &str) -> bool {
        match self.reach {
            Reach::File => path == NAMED,
            Reach::Folder => path.starts_with("in/b/") && path.ends_with(".csv"),
            Reach::Folders => path.ends_with(".csv"),
        }
    }

    pub fn schema(&self) -> String {
        let (key, period) = match self.rule {
            Rule::Append => ("", ""),
            Rule::History => ("", ", since timestamp, till timestamp, PRIMARY KEY (id, since)"),
            _ => (" PRIMARY KEY", ""),
        };
        let mark = if self.is_plain { format!(" DEFAULT {}", self.mark()) } else { String::new() };
        format!(
            "CREATE TABLE {} (id integer{key}, n integer, mark integer{mark}{period})",
            self.table
        )
    }

    /// The table's rows, each with the number of later versions of its key. That is -1 for a closed row
    /// whose period is empty, or does not end where another begins.
    pub fn query(&self) -> String {
        let table = self.table;
        let versions = format!("FROM {table} AS b WHERE b.id = a.id AND b.since");
        let later = match self.rule {
            Rule::History => format!(
                "CASE WHEN till IS NULL THEN 0 WHEN since < till AND EXISTS (SELECT 1 {versions} = a.till)
                THEN (SELECT count(*) {versions} > a.since) ELSE -1 END"
            ),
            _ => "0".to_owned(),
        };
        format!("SELECT id, n, mark, {later} FROM {table} AS a")
    }

    pub fn keys(&self) -> String {
        let Self { interval, pack, in_rule, table, home, .. } = self;
        let (operator, repeats) = (word(self.operator), word(self.repeats));
        let path = match self.reach {
            Reach::File => NAMED,
            Reach::Folder => "in/b/*.csv",
            Reach::Folders => "in/*/*.csv",
        };
        let mut keys = vec![
            format!("operator = '{operator}'"),
            format!("connections = {}", self.connections),
            format!("source.path = '{home}{path}'"),
        ];
        keys.extend(self.route.map(|route| format!("route = '{route}'")));
        keys.extend((!self.may_go_direct()).then(|| format!("checkpoint.rows = {interval}")));
        match self.operator {
            Operator::Stream => keys.push(format!("stream.pack = {pack}")),
            _ => keys.extend(self.in_ranges.then(|| "commit = 'checkpointed'".to_owned())),
        }
        keys.extend(self.archives.then(|| format!("source.archive_dir = '{home}done'")));
        let is_usual = self.repeats == Repeats::Refuse;
        keys.extend((!is_usual).then(|| format!("source.repeats = '{repeats}'")));
        let mark = format!("'{in_rule}0 + ${{DIGIT}}'");
        let rule = match self.rule {
            Rule::Upsert => ", mode = 'upsert'".to_owned(),
            Rule::InsertNew => ", duplicates = 'ignore'".to_owned(),
            Rule::Append => String::new(),
            Rule::Sum => format!(", mode = 'upsert', set = {{ n = 'n + :n', mark = {mark} }}"),
            Rule::Sync => ", mode = 'sync', duplicates = 'ignore', allow_empty = true".to_owned(),
            Rule::History => {
                ", mode = 'history', history = { from = 'since', to = 'till' }".to_owned()
            }
        };
        let first =
            if self.is_plain { "mode = 'insert'".into() } else { format!("values.mark = {mark}") };
        keys.push(format!("apply = [{{ table = '{table}', {first}{rule} }}]"));
        keys.join("\n")
    }
}

fn word(choice: impl std::fmt::Debug) -> String {
    format!("{choice:?}").to_lowercase()
}
