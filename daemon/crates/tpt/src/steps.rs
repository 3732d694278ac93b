//! Each APPLY of a script, as a step's keys.

use crate::apply::{Apply, Select, Statement};
use crate::attributes::Attributes;
use crate::cursor::Cursor;
use crate::databases::Databases;
use crate::ddl::Ddl;
use crate::dml::{Reader, Rule};
use crate::export::{Export, selected};
use crate::fields::Fields;
use crate::file_format::Unit;
use crate::mistake::{MOST_BYTES, Mistake, Parsed, Place};
use crate::operator::{Operator, unknown};
use crate::own_tables::name_own_tables;
use crate::producer::Producer;
use crate::rows::{self, unnamed, working_database};
use crate::schema::Schema;
use crate::script::Script;
use crate::select::read_select;
use crate::step::{Step, put_in};
use crate::tables::{Tables, is_same};
use crate::values::Values;
use longshore_job::{Mode, Surroundings};
use toml::{Table, Value};

/// What a script's steps share.
pub struct Steps<'a> {
    pub script: &'a Script<'a>,
    pub values: &'a Values,
    pub tables: Tables,
    pub databases: &'a Databases<'a>,
    pub warnings: Vec<(Place, String)>,
    pub around: &'a Surroundings,
    /// The bytes of the steps so far.
    pub size: usize,
}

impl Steps<'_> {
    /// Only an export by several instances comes to more than one step.
    pub fn translate(&mut self, apply: &Apply) -> Parsed<Vec<Step>> {
        let mut consumer = Operator::of(&apply.consumer, self.script, self.values)?;
        let steps = match (consumer.kind.value.as_str(), &apply.select) {
            ("DATACONNECTOR", Some(select)) if apply.groups.is_empty() => {
                self.export(apply, select, &mut consumer)?
            }
            ("DATACONNECTOR", _) => {
                let why = "a file is written by APPLY TO OPERATOR (…) SELECT …, with no DML";
                return Err(Mistake::new(apply.at, why));
            }
            _ => vec![self.change(apply, &mut consumer)?],
        };
        self.warn_of(consumer.attributes);
        self.size += steps.iter().map(Step::size).sum::<usize>();
        if self.size > MOST_BYTES { Err(Mistake::too_large(apply.at)) } else { Ok(steps) }
    }

    /// A step that changes the job's database.
    fn change(&mut self, apply: &Apply, consumer: &mut Operator) -> Parsed<Step> {
        let Operator { kind, attributes, .. } = consumer;
        self.tables.default = working_database(attributes)?;
        let mut step = Step { origins: vec![(String::new(), apply.at)], ..Step::default() };
        let deletes = attributes.flag("DeleteTask")? == Some(true);
        let is_plain = apply.conditions.is_empty() && !apply.groups.is_empty();
        let why = match (kind.value.as_str(), &apply.select) {
            (name, None) if is_plain && (name == "DDL" || (name == "UPDATE" && deletes)) => {
                return self.statements(apply, attributes, &mut step).map(|()| step);
            }
            ("DDL", _) => "the DDL operator takes statements, with no SELECT and no CASE",
            _ if deletes => {
                "a DeleteTask that reads a record is not supported; write the values in its DELETE, \
                 or give them as variables, and leave the SELECT out"
            }
            (name @ ("LOAD" | "UPDATE" | "STREAM" | "INSERTER"), Some(select)) => {
                step.put("operator", name.replace("INSERTER", "UPDATE").to_lowercase());
                step.origins.push(("operator".into(), kind.at()));
                self.load(apply, (name, select), attributes, &mut step)?;
                return limits(name, attributes, &mut step).map(|()| step);
            }
            ("LOAD" | "UPDATE" | "STREAM" | "INSERTER", None) => {
                "a load needs a SELECT; to finish one that has paused, run its own script again"
            }
            (other, _) => return Err(unknown(kind.at(), other)),
        };
        Err(Mistake::new(apply.at, why))
    }

    fn reader(&mut self) -> rows::Reader<'_> {
        rows::Reader { databases: self.databases, tables: &mut self.tables, around: self.around }
    }

    fn export(
        &mut self,
        apply: &Apply,
        select: &Select,
        consumer: &mut Operator,
    ) -> Parsed<Vec<Step>> {
        let mut producer = Operator::of(&select.producer, self.script, self.values)?;
        let mut rows = self.reader().rows(&mut producer, true)?.ok_or_else(|| {
            let why = "a file is written only from the Export, Selector or ODBC operator; load a \
                       table in one step, and export it in the next";
            Mistake::new(producer.kind.at(), why)
        })?;
        self.warn_of(producer.attributes);
        let columns = selected(&mut self.reader(), &mut rows, producer.schema.as_ref(), select)?;
        let mut export = Export {
            attributes: &mut consumer.attributes,
            warnings: &mut self.warnings,
            character_set: self.script.character_set.as_ref(),
            at: consumer.kind.at(),
        };
        export.steps(&rows, columns.as_deref(), apply.consumer.instances)
    }

    fn warn_of(&mut self, attributes: Attributes) {
        self.warnings.extend(
            attributes.unused().map(|name| {
                (name.at(), format!("the attribute {} has no effect here", name.value))
            }),
        );
    }

    fn statements(
        &mut self,
        apply: &Apply,
        attributes: &mut Attributes,
        step: &mut Step,
    ) -> Parsed<()> {
        let (mut ddl, mut scripts) =
            (Ddl { tables: &mut self.tables, warnings: &mut self.warnings }, Vec::new());
        for group in &apply.groups {
            let mut translated = Vec::new();
            for statement in &group.statements {
                let Statement::Sql(text) = statement else {
                    return Err(Mistake::new(group.at, "$INSERT is not for the DDL operator"));
                };
                for statement in Cursor::new(&text.statements()?, text.at()).split(";") {
                    translated.extend(ddl.translate(statement)?);
                }
            }
            if !translated.is_empty() {
                step.origins.push((format!("sql.{}", scripts.len()), group.at));
                scripts.push(translated.join("; "));
            }
        }
        step.put("sql", scripts);
        let codes = attributes.list("ErrorList");
        let listed =
            |code: &str| codes.iter().any(|it| it.value.split([',', ' ']).any(|it| it == code));
        let ignored = [("3807", "missing_table"), ("3803", "existing_table")]
            .into_iter()
            .filter(|(code, _)| listed(code));
        let ignored: Vec<_> = ignored.map(|(_, error)| error).collect();
        step.keys.extend((!ignored.is_empty()).then(|| ("ignore_errors".into(), ignored.into())));
        Ok(())
    }

    fn load(
        &mut self,
        apply: &Apply,
        (consumer, select): (&str, &Select),
        attributes: &mut Attributes,
        step: &mut Step,
    ) -> Parsed<()> {
        let mut operator = Operator::of(&select.producer, self.script, self.values)?;
        let (rows, character_set) =
            (self.reader().rows(&mut operator, false)?, self.script.character_set.as_ref());
        let mut producer =
            Producer::of(&mut operator, rows.as_ref(), character_set, &mut self.warnings)?;
        self.warn_of(operator.attributes);
        let targets = self.tables.in_texts(&attributes.list("TargetTable"))?;
        let visible = producer.fields(self.tables.flavor, apply.at)?;
        let century = self.values.texts("CenturyBreak", apply.at).transpose()?.unwrap_or_default();
        let mut fields = Fields {
            visible,
            flavor: self.tables.flavor,
            declared: producer.columns.iter().flatten().cloned().collect(),
            knows_century: century.iter().any(|it| it.value == "69"),
            keeps_empty_strings: producer.keeps_empty_strings,
            ..Fields::default()
        };
        let conditions = read_select(apply, select, &mut fields)?;
        let target = if let [(only, _)] = &targets[..] { Some(only.as_str()) } else { None };
        let (mut reader, mut rules) =
            (Reader { fields: &mut fields, tables: &mut self.tables, target }, Vec::new());
        for group in &apply.groups {
            let when = conditions.get(group.arm).cloned().flatten();
            let own = reader.rules(group)?;
            reader.fields.spend(own.len() * when.as_ref().map_or(0, String::len), group.at)?;
            rules.extend(own.into_iter().map(|mut rule| {
                rule.when.clone_from(&when);
                rule
            }));
        }
        let first =
            rules.first().ok_or_else(|| Mistake::new(apply.at, "this APPLY has no statement"))?;
        // With no list of fields, they have the names of the first target's columns.
        let is_like_target = match &operator.schema {
            Some(Schema::Columns(_)) => true,
            Some(Schema::Like(table)) => {
                let mut apart = Tables::default();
                (apart.flavor, apart.default) = (self.tables.flavor, self.tables.default.clone());
                is_same(&apart.in_text(table)?, &first.table)
            }
            Some(Schema::OfQuery(_)) => false,
            None => rows.is_none(),
        };
        let is_by_place = first.maps_by_name() && first.when.is_none();
        match &rows {
            _ if is_like_target && rows.as_ref().is_none_or(|it| !it.has_names) => {}
            Some(_) if is_by_place => {}
            Some(rows) if rows.has_names && !first.maps_by_name() => {
                _ = producer.format.remove("header")
            }
            _ => return Err(unnamed(select.producer.name.at())),
        }
        if rules.iter().any(|rule| rule.maps_by_name() != first.maps_by_name()) {
            return Err(Mistake::unsupported(
                apply.at,
                "$INSERT beside other DML, without a schema,",
            ));
        }
        if matches!(consumer, "LOAD" | "INSERTER") && rules.iter().any(|it| it.mode != Mode::Insert)
        {
            let why = format!("the {consumer} operator only inserts; choose the Update operator");
            return Err(Mistake::new(apply.at, why));
        }
        if !first.maps_by_name() {
            producer.put("by_name", false);
        }
        name_own_tables(&mut self.tables, &mut self.warnings, &targets, &rules, attributes, step)?;
        describe_fields(&mut producer, fields);
        step.origins.push(("source".into(), rows.map_or(operator.kind.at(), |it| it.at)));
        step.origins.push(("format".into(), operator.kind.at()));
        step.origins.extend(
            rules.iter().enumerate().map(|(index, rule)| (format!("apply.{index}"), rule.at)),
        );
        step.put("source", producer.source);
        step.put("format", producer.format);
        step.put("apply", rules.into_iter().map(Rule::keys).collect::<Vec<_>>());
        Ok(())
    }
}

/// Adds to `[format]` what the schema and the casts say of each field.
pub fn describe_fields(producer: &mut Producer, fields: Fields) {
    let (mut types, mut own) = (Table::new(), Table::new());
    for (name, ty) in producer.columns.iter().flatten() {
        types.extend((!ty.is_text()).then(|| (name.clone(), ty.sql.as_str().into())));
        // Teradata stores NULL for a date of four zero bytes.
        if ty.is_integer_date() && producer.format.contains_key("layout") {
            put_in(&mut own, name, "null", vec!["1900-00-00"].into());
        }
        match (ty.length.filter(|_| producer.truncates), producer.unit) {
            (Some(length), Unit::Characters(bytes)) => {
                put_in(&mut own, name, "cut_at", cut(length / bytes))
            }
            (Some(length), _) => put_in(&mut own, name, "cut_at_bytes", cut(length)),
            (None, _) => {}
        }
    }
    for (name, (key, value)) in fields.formats {
        put_in(&mut own, &name, key, value.into());
    }
    for (name, strings) in fields.placeholders.into_iter().filter(|(_, it)| !it.is_empty()) {
        put_in(&mut own, &name, "placeholders", strings.into());
    }
    for (key, table) in
        [("types", types), ("field", own)].into_iter().filter(|(_, table)| !table.is_empty())
    {
        producer.put(key, table);
    }
}

fn cut(length: usize) -> Value {
    i64::try_from(length).unwrap_or(i64::MAX).into()
}

fn limits(operator: &str, attributes: &mut Attributes, step: &mut Step) -> Parsed<()> {
    // The Inserter has no error tables, and stops at the first row that is refused.
    if operator == "INSERTER" {
        step.put("error_limit", 0);
        return Ok(());
    }
    // TPT stops when the errors reach its limit, and Longshore only when they pass it.
    if let Some(limit) = attributes.number("ErrorLimit")?.filter(|limit| *limit > 0) {
        step.put("error_limit", limit - 1);
    }
    if operator != "STREAM" {
        if attributes.flag("PauseAcq")? == Some(true) {
            step.put("pause_after_acquisition", true);
        }
        return Ok(());
    }
    if attributes.flag("Robust")? == Some(false) {
        step.put_in("stream", "robust", false);
    }
    if let Some(pack) = attributes.number("Pack")?.filter(|pack| *pack > 0) {
        step.put_in("stream", "pack", pack);
    }
    if let Some(per_minute) = attributes.number("Rate")?.filter(|rate| *rate > 0) {
        step.put_in("stream", "records_per_second", (per_minute + 59) / 60);
    }
    Ok(())
}
