//! Each APPLY of a script, as a step's keys.

use crate::apply::{Apply, Select, Statement};
use crate::attributes::Attributes;
use crate::cursor::Cursor;
use crate::ddl::Ddl;
use crate::dml::{Reader, Rule};
use crate::fields::Fields;
use crate::lexer::Text;
use crate::mistake::{MOST_BYTES, Mistake, Parsed, Place};
use crate::operator::Operator;
use crate::own_tables::name_own_tables;
use crate::producer::{Producer, Unit};
use crate::schema::Schema;
use crate::script::Script;
use crate::select::read_select;
use crate::sql::Sql;
use crate::step::{Step, put_in};
use crate::tables::{Tables, identifier, is_same};
use crate::values::Values;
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
        self.size += step.size();
        if self.size > MOST_BYTES { Err(Mistake::too_large(apply.at)) } else { Ok(step) }
    }

    fn warn_of(&mut self, attributes: Attributes) {
        self.warnings.extend(
            attributes.unused().map(|name| {
                (name.at(), format!("the attribute {} has no effect here", name.value))
            }),
        );
    }

    /// Reads the attributes that say which database and schema the step works in.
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
        let targets = self.tables.in_texts(&attributes.list("TargetTable"))?;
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
        name_own_tables(&mut self.tables, &mut self.warnings, &targets, &rules, attributes, step)?;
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
}

/// Adds to `[format]` what the schema and the casts say of each field.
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
