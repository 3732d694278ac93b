//! Plain SQL that asks about a record's values, and changes nothing.

use super::columns::Kind;
use super::input::Cell;
use super::plain::Writer;
use super::schema::Key;

impl Writer<'_> {
    /// A condition that fails if one of the rule's expressions does.
    pub fn evaluates(&self) -> String {
        let values = self.rule.values.iter().filter_map(|(name, _)| self.typed(name));
        let lengths = values.map(|value| format!(" + length(coalesce(CAST({value} AS text), ''))"));
        format!("0 <= 0{}", lengths.collect::<String>())
    }

    /// True if the record's row has exactly its values. A field that it leaves out makes no difference.
    pub fn has_equal_row(&self) -> String {
        let given = self.compared().filter_map(|name| Some(self.same(name, &self.typed(name)?)));
        let tests: Vec<_> = [self.matches()].into_iter().chain(given).collect();
        format!("EXISTS (SELECT 1 FROM t WHERE {})", tests.join(" AND "))
    }

    /// True if the two records give the same values, and leave out the same fields.
    pub fn equals(&self, other: &Self) -> String {
        let tests = self.compared().map(|name| match (self.typed(name), other.typed(name)) {
            (Some(own), Some(others)) => self.same(&own, &others),
            (own, others) => (own == others).to_string(),
        });
        tests.collect::<Vec<_>>().join(" AND ")
    }

    /// True if the row that the record would insert lies in the rule's scope.
    pub fn is_in_scope(&self) -> Option<String> {
        let row = ["id", "sub", "code", "qty"].map(|name| {
            let column = self.schema.column(name);
            let default = column.options.split(' ').skip_while(|it| *it != "DEFAULT").nth(1);
            let default = default.filter(|it| *it != "AS");
            let default = default.or((column.ty.declared == "amount").then_some("3"));
            let value =
                self.typed(name).unwrap_or_else(|| self.cast(name, default.unwrap_or("NULL")));
            let is_collated = name == "code" && self.schema.key == Key::CollatedColumn;
            format!("{value}{} AS {name}", if is_collated { " COLLATE nocase" } else { "" })
        });
        Some(format!(
            "EXISTS (SELECT 1 FROM (SELECT {}) AS t WHERE {})",
            row.join(", "),
            self.rule.scope?
        ))
    }

    /// The record's key, spelt alike wherever the table takes it for the same. `None` if it has none.
    pub fn spelt_key(&self) -> Option<Vec<String>> {
        let folds = self.rule.values.iter().any(|(name, _)| *name == "id");
        let parts = self.key().iter().map(|name| match (self.cell(name), self.schema.key) {
            (Cell::Text(text), _) if self.type_of(name).bad.contains(&text.as_str()) => None,
            (Cell::Text(id), _) if *name == "id" && folds => {
                Some((id.parse::<i64>().unwrap() % 70).to_string())
            }
            (Cell::Text(text), Key::CollatedColumn | Key::CollatedIndex) => {
                Some(text.to_lowercase())
            }
            (Cell::Text(text), _) => Some(text.clone()),
            (_, key) => (key == Key::NullsNotDistinct).then(String::new),
        });
        parts.collect()
    }

    fn compared(&self) -> impl Iterator<Item = &'static str> {
        self.mapped().into_iter().filter(move |name| !self.key().contains(name))
    }

    /// What the column would hold. `None` if the record leaves it out.
    fn typed(&self, column: &str) -> Option<String> {
        self.value(column, &self.rule.values).map(|value| self.cast(column, &value))
    }

    fn cast(&self, column: &str, value: &str) -> String {
        let ty = self.type_of(column);
        match ty.kind {
            Kind::Integer { .. } if !self.schema.postgres => format!("CAST({value} AS integer)"),
            _ if !self.schema.postgres => value.to_owned(),
            // A cast would cut a text that is too long.
            Kind::Text { .. } => format!("CAST({value} AS text)"),
            _ => format!("CAST({value} AS {})", ty.declared.replace("amount", "integer")),
        }
    }

    fn same(&self, one: &str, other: &str) -> String {
        match self.schema.postgres {
            true => format!("{one}::text COLLATE \"C\" IS NOT DISTINCT FROM {other}::text"),
            false => format!("{one} COLLATE BINARY IS {other}"),
        }
    }
}
