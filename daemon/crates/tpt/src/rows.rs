//! The Export, Selector and ODBC operators, as `[source]`.

use crate::apply::Select;
use crate::attributes::Attributes;
use crate::client_type::DateForm;
use crate::cursor::Cursor;
use crate::databases::{Databases, Reach};
use crate::lexer::Text;
use crate::mistake::{Mistake, Parsed, Place};
use crate::odbc;
use crate::operator::Operator;
use crate::query::{Relation, Translator};
use crate::schema::Schema;
use crate::tables::{Tables, identifier, is_same};
use longshore_job::{Statement, Surroundings};
use toml::Table;

/// The rows of a query.
pub struct Rows {
    reach: Reach,
    query: String,
    /// The table, if the query is all of one.
    table: Option<String>,
    result: Relation,
    /// Where the query is written.
    pub at: Place,
    pub form: DateForm,
    /// The columns' names in the query are those that the script knows them by.
    pub has_names: bool,
}

/// What the producers of a script's steps are read against.
pub struct Reader<'a> {
    pub databases: &'a Databases<'a>,
    /// Those of the job's own database.
    pub tables: &'a mut Tables,
    pub around: &'a Surroundings,
}

impl Reader<'_> {
    /// `None` if the operator is not one that reads a database. `is_for_file` says that its rows
    /// are exported.
    pub fn rows(&mut self, operator: &mut Operator, is_for_file: bool) -> Parsed<Option<Rows>> {
        let Operator { kind, attributes, schema } = operator;
        if !["EXPORT", "SELECTOR", "ODBC"].contains(&kind.value.as_str()) {
            return Ok(None);
        }
        let statement = attributes.one("SelectStmt")?.ok_or_else(|| {
            Mistake::new(kind.at(), format!("the {} operator needs SelectStmt", kind.value))
        })?;
        let reach = match kind.value.as_str() {
            "ODBC" => odbc::reach(attributes, self.around, kind.at())?,
            _ => self.databases.reach(attributes.one("TdpId")?.as_ref()),
        };
        let form = match attributes.choice("DateForm", &["IntegerDate", "AnsiDate"])? {
            Some((1, _)) => DateForm::Ansi,
            _ => DateForm::Integer,
        };
        attributes.refuse_with(
            "ReportModeOn",
            &["no"],
            "Teradata would make each value text by its column's FORMAT; CAST each column to \
             VARCHAR in SelectStmt, and leave this out",
        )?;
        let words =
            |text: &Text| text.value.replace(';', " ").split_whitespace().collect::<String>();
        let has_names = match schema {
            Some(Schema::OfQuery(Some(query))) => words(query) == words(&statement),
            None | Some(Schema::OfQuery(None)) => true,
            Some(Schema::Columns(_) | Schema::Like(_)) => false,
        };
        let mut rows = Rows {
            reach,
            query: String::new(),
            table: None,
            result: Relation::default(),
            at: statement.at(),
            form,
            has_names,
        };
        let is_odbc = matches!(&rows.reach, Reach::Url(url) if odbc::is_url(url));
        if kind.value == "ODBC" || is_odbc {
            // The statement is in the source's own SQL already.
            attributes.refuse_with("WorkingDatabase", &[], "write db.table in SelectStmt")?;
            let flavor = (!is_odbc).then(|| self.databases.flavor(&rows.reach));
            rows.query = odbc::statement(&statement, flavor)?;
            rows.query.extend((!is_odbc).then(|| format!("\n{}", Statement::AS_WRITTEN)));
            return Ok(Some(rows));
        }
        // Where a schema lists a CHAR, the file's format gives it its spaces.
        let pads = is_for_file && !matches!(schema, Some(Schema::Columns(_)));
        let default = working_database(attributes)?;
        let (query, like) = self.with_tables(&rows.reach, default, |tables| {
            let query = Translator::new(tables, form, pads).statement(&statement)?;
            let Some(Schema::Like(table)) = schema else { return Ok((query, None)) };
            Ok((query, Some(tables.in_text(table)?)))
        })?;
        rows.has_names |= like.zip(query.table.as_ref()).is_some_and(|(a, b)| is_same(&a, b));
        (rows.query, rows.table, rows.result) = (query.sql, query.table, query.result);
        Ok(Some(rows))
    }

    /// Has the source do the script's own SELECT and WHERE. `names` are those of the schema.
    pub fn narrow(&mut self, rows: &mut Rows, names: &[&str], select: &Select) -> Parsed<()> {
        let at = select.producer.name.at();
        if matches!(&rows.reach, Reach::Url(url) if odbc::is_url(url)) {
            let why = "an export through ODBC takes SELECT * with no WHERE; choose the columns and \
                       the rows in SelectStmt";
            return Err(Mistake::new(at, why));
        }
        if names.is_empty() && !rows.has_names {
            return Err(unnamed(at));
        }
        let narrowed = self.with_tables(&rows.reach, None, |tables| {
            Translator::new(tables, rows.form, true).around(
                (&rows.query, &rows.result),
                names,
                select,
            )
        })?;
        (rows.query, rows.table) = (narrowed, None);
        Ok(())
    }

    /// In the job's own database, the source's tables must not be mistaken for the targets.
    fn with_tables<T>(
        &mut self,
        reach: &Reach,
        default: Option<String>,
        work: impl FnOnce(&mut Tables) -> Parsed<T>,
    ) -> Parsed<T> {
        let mut other = Tables::default();
        other.flavor = self.databases.flavor(reach);
        let tables = if *reach == Reach::Own { &mut *self.tables } else { &mut other };
        let usual = std::mem::replace(&mut tables.default, default);
        let done = work(tables);
        tables.default = usual;
        done
    }
}

impl Rows {
    /// A whole table is named as one, so that it is read in the order of its primary key and can
    /// be resumed.
    pub fn source(&self) -> Table {
        let subject = self.table.as_ref().map_or(("query", &self.query), |it| ("table", it));
        self.reading(subject.0, subject.1)
    }

    /// A source of the same database that has no rows.
    pub fn empty_source(&self) -> Table {
        self.reading("query", &format!("SELECT * FROM ({}) unread WHERE 1 = 0", self.query))
    }

    fn reading(&self, key: &str, subject: &str) -> Table {
        let (module, place) = match &self.reach {
            Reach::Own => ("sql", None),
            Reach::Url(url) => {
                (if odbc::is_url(url) { "odbc" } else { "sql" }, Some(("url", &**url)))
            }
            Reach::Connection(name) => ("sql", Some(("connection", &**name))),
        };
        let keys = [("module", module), (key, subject)].into_iter().chain(place);
        keys.map(|(key, value)| (key.to_owned(), value.into())).collect()
    }
}

pub fn working_database(attributes: &mut Attributes) -> Parsed<Option<String>> {
    let schema =
        |text: Text| identifier(&mut Cursor::new(&text.tokens()?, text.at()), "a database's name");
    attributes.one("WorkingDatabase")?.map(schema).transpose()
}

/// For a step that names fields whose schema is another table's or another query's.
pub fn unnamed(at: Place) -> Mistake {
    let why = "the fields take their names from a table or a query other than the one that is read; \
               list them in a DEFINE SCHEMA";
    Mistake::new(at, why)
}
