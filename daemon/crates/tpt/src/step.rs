//! One APPLY, as a step's keys.

use super::apply::{Apply, Select, Statement};
use super::attributes::{Attributes, Operator};
use super::cursor::Cursor;
use super::ddl::Ddl;
use super::dml::{Reader, Rule};
use super::expand::Values;
use super::fields::{Fields, Sql};
use super::lexer::Text;
use super::names::{Tables, identifier, is_same};
use super::producer::{Producer, Unit};
use super::script::{Schema, Script};
use super::select::read_select;
use super::{MOST_BYTES, Mistake, Parsed, Place};
use longshore_job::{Mode, Surroundings};
use toml::{Table, Value};

/// What a script's steps share.
pub struct Steps<'a> {
    pub script: &'a Script<'a>,
    pub values: &'a Values,
    pub tables: Tables,
    pub tdp_id: Option<Text>,
    pub warnings: Vec<(Place, String)>,
    pub around: &'a Surroundings,
    /// The bytes of the steps so far.
    pub size: usize,
}

#[derive(Default)]
pub struct Step {
    pub keys: Table,
    /// Where some of the keys came from. The empty key is the step itself.
    pub origins: Vec<(String, Place)>,
}

impl Step {
    fn put(&mut self, key: &str, value: impl Into<Value>) {
        self.keys.insert(key.into(), value.into());
    }

    fn put_in(&mut self, table: &str, key: &str, value: impl Into<Value>) {
        put_in(&mut self.keys, table, key, value.into());
    }
}

fn put_in(keys: &mut Table, table: &str, key: &str, value: Value) {
    if let Value::Table(inner) = keys.entry(table).or_insert(Table::new().into()) {
        inner.insert(key.into(), value);
    }
}

fn size(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(size).sum(),
        Value::Table(keys) => keys.iter().map(|(key, value)| key.len() + size(value)).sum(),
        _ => 0,
    }
}

impl Steps<'_> {
    pub fn translate(&mut self, apply: &Apply) -> Parsed<Step> {
        let Operator { kind, mut attributes, .. } =
            Operator::of(&apply.consumer, self.script, self.values)?;
        self.connect(&mut attributes)?;
        let mut step = Step { origins: vec![(String::new(), apply.at)], ..Step::default() };
        match (kind.value.as_str(), &apply.select) {
            ("DDL", None) if apply.conditions.is_empty() => {
                self.statements(apply, &mut attributes, &mut step)?
            }
            ("DDL", _) => {
                return Err(Mistake::new(apply.at, "the DDL operator takes no SELECT and no CASE"));
            }
            ("LOAD" | "UPDATE" | "STREAM", Some(select)) => {
                attributes.refuse("DeleteTask", &["no"])?;
                step.put("operator", kind.value.to_lowercase());
                step.origins.push(("operator".into(), kind.at()));
                self.load(apply, select, &mut attributes, &mut step)?;
                limits(&kind.value, &mut attributes, &mut step)?;
            }
            ("LOAD" | "UPDATE" | "STREAM", None) => {
                return Err(Mistake::unsupported(
                    apply.at,
                    "a load with no SELECT, such as a delete task,",
                ));
            }
            ("DATACONNECTOR", _) => return Err(Mistake::unsupported(kind.at(), "an export job")),
            (other, _) => {
                return Err(Mistake::unsupported(kind.at(), &format!("the {other} operator")));
            }
        }
        self.warn_of(attributes);
        self.size += step.keys.values().map(size).sum::<usize>();
        if self.size > MOST_BYTES { Err(Mistake::too_large(apply.at)) } else { Ok(step) }
    }

    fn warn_of(&mut self, attributes: Attributes) {
        self.warnings.extend(
            attributes.unused().map(|name| {
                (name.at(), format!("the attribute {} has no effect here", name.value))
            }),
        );
    }

    fn connect(&mut self, attributes: &mut Attributes) -> Parsed<()> {
        if let Some(id) = attributes.one("TdpId")?
            && !is_same(&self.tdp_id.get_or_insert_with(|| id.clone()).value, &id.value)
        {
            return Err(Mistake::unsupported(id.at(), "a second TdpId in one job"));
        }
        let schema = |text: Text| {
            identifier(&mut Cursor::new(&text.tokens()?, text.at()), "a database's name")
        };
        self.tables.default = attributes.one("WorkingDatabase")?.map(schema).transpose()?;
        Ok(())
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
        select: &Select,
        attributes: &mut Attributes,
        step: &mut Step,
    ) -> Parsed<()> {
        let mut operator = Operator::of(&select.producer, self.script, self.values)?;
        let mut producer =
            Producer::of(&mut operator, self.script.character_set.as_ref(), self.around)?;
        self.warn_of(operator.attributes);
        let targets = self.names(attributes, "TargetTable")?;
        let visible = producer
            .columns
            .as_ref()
            .map(|all| all.iter().map(|(name, _)| (name.clone(), Sql::field(name))).collect());
        let century = self.values.texts("CenturyBreak", apply.at).transpose()?.unwrap_or_default();
        let mut fields = Fields {
            visible,
            flavor: self.tables.flavor,
            declared: producer.columns.iter().flatten().cloned().collect(),
            knows_century: century.iter().any(|it| it.value == "69"),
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
        if let Some(Schema::Like(table)) = &operator.schema
            && !is_same(&self.tables.in_text(table)?, &first.table)
        {
            return Err(Mistake::unsupported(
                table.at(),
                "a schema from another table than the first target",
            ));
        }
        if rules.iter().any(|rule| rule.maps_by_name() != first.maps_by_name()) {
            return Err(Mistake::unsupported(
                apply.at,
                "$INSERT beside other DML, without a schema,",
            ));
        }
        if step.keys["operator"].as_str() == Some("load")
            && rules.iter().any(|rule| rule.mode != Mode::Insert)
        {
            return Err(Mistake::new(apply.at, "the Load operator only inserts"));
        }
        if !first.maps_by_name() {
            producer.put("by_name", false);
        }
        self.own_tables(&targets, &rules, attributes, step)?;
        describe_fields(&mut producer, fields);
        step.origins.extend(["source", "format"].map(|key| (key.to_owned(), operator.kind.at())));
        step.origins.extend(
            rules.iter().enumerate().map(|(index, rule)| (format!("apply.{index}"), rule.at)),
        );
        step.put("source", producer.source);
        step.put("format", producer.format);
        step.put("apply", rules.into_iter().map(Rule::keys).collect::<Vec<_>>());
        Ok(())
    }

    fn names(&mut self, attributes: &mut Attributes, name: &str) -> Parsed<Vec<(String, Place)>> {
        attributes
            .list(name)
            .iter()
            .map(|text| Ok((self.tables.in_text(text)?, text.at())))
            .collect()
    }

    /// TPT's lists run parallel to `TargetTable`, and a job file's to the rules' first mentions.
    fn own_tables(
        &mut self,
        targets: &[(String, Place)],
        rules: &[Rule],
        attributes: &mut Attributes,
        step: &mut Step,
    ) -> Parsed<()> {
        let mut order = Vec::<(usize, &str)>::new();
        for rule in rules {
            if !order.iter().any(|(_, table)| is_same(table, &rule.table)) {
                let listed = targets.iter().position(|(target, _)| is_same(target, &rule.table));
                let place = listed.or(targets.is_empty().then_some(order.len()));
                order.push((
                    place.ok_or_else(|| {
                        Mistake::new(rule.at, format!("{} is not in TargetTable", rule.table))
                    })?,
                    &rule.table,
                ));
            }
        }
        let idle =
            targets.iter().enumerate().filter(|(place, _)| order.iter().all(|it| it.0 != *place));
        self.warnings.extend(
            idle.map(|(_, (table, at))| {
                (*at, format!("no DML names {table}, so it is left alone"))
            }),
        );
        let lists = match step.keys["operator"].as_str() {
            Some("stream") => &[("ErrorTable", "et")][..],
            _ => &[("ErrorTable1", "et"), ("ErrorTable2", "uv"), ("WorkTable", "work")],
        };
        for (attribute, key) in lists {
            let names = self.names(attributes, attribute)?;
            if let Some((_, at)) = names.get(targets.len().max(order.len())) {
                return Err(Mistake::new(
                    *at,
                    format!("{attribute} names more tables than TargetTable does"),
                ));
            }
            let suffix = if *key == "work" { "WT".into() } else { key.to_uppercase() };
            let usual = |table: &str| {
                table
                    .strip_suffix('"')
                    .map_or(format!("{table}_{suffix}"), |it| format!("{it}_{suffix}\""))
            };
            let count = order
                .iter()
                .rposition(|(place, _)| *place < names.len())
                .map_or(0, |last| last + 1);
            let list = order[..count].iter().map(|(place, table)| {
                names.get(*place).map_or_else(|| usual(table), |it| it.0.clone())
            });
            if count > 0 {
                step.put_in("tables", key, list.collect::<Vec<_>>());
                step.origins.push((format!("tables.{key}"), names[0].1));
            }
        }
        if let Some(log) = attributes.one("LogTable")? {
            step.put_in("tables", "log", self.tables.in_text(&log)?);
            step.origins.push(("tables.log".into(), log.at()));
        }
        for name in ["DropErrorTable", "DropWorkTable", "DropLogTable"] {
            if attributes.flag(name)? == Some(false) {
                step.put_in("tables", "keep", true);
            }
        }
        Ok(())
    }
}

fn describe_fields(producer: &mut Producer, fields: Fields) {
    let (mut types, mut own) = (Table::new(), Table::new());
    for (name, ty) in producer.columns.iter().flatten() {
        types.extend((!ty.is_text()).then(|| (name.clone(), ty.sql.as_str().into())));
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
    // TPT stops on reaching its limit, and Longshore on passing it.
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
