//! What a step's SELECT, WHERE and CASE make of the source's fields.

use crate::apply::{Apply, Select};
use crate::expression::{Bare, Translator};
use crate::fields::Fields;
use crate::lexer::Kind;
use crate::mistake::{Mistake, Parsed};

/// Leaves in `fields` what the SELECT yields, and returns the condition of each arm.
pub fn read_select(
    apply: &Apply,
    select: &Select,
    fields: &mut Fields,
) -> Parsed<Vec<Option<String>>> {
    let mut translator = Translator { fields, bare: Bare::Field };
    let filter = select.filter.map(|filter| translator.expression(filter)).transpose()?;
    let mut selected = Vec::new();
    for mut column in select.columns.iter().copied() {
        let value = column.until(&["AS"]);
        let sql = translator.expression(value)?.in_brackets();
        let name = match value.rest {
            _ if column.eat("AS") => column.name("the column's name")?,
            [only] if matches!(only.kind, Kind::Word(_) | Kind::Name(_)) => {
                { value }.name("a name")?
            }
            _ => return Err(value.expected("a field, or an expression with AS and a name")),
        };
        selected.push((name, sql));
    }
    if !selected.is_empty() {
        translator.fields.visible = Some(selected);
    }
    let mut case = String::from("CASE");
    for (arm, condition) in apply.conditions.iter().enumerate() {
        case += &format!(" WHEN {} THEN {}", translator.expression(*condition)?.text, arm + 1);
    }
    let arms = apply.conditions.len();
    if case.len().saturating_mul(apply.groups.len()) > 1 << 20 {
        return Err(Mistake::new(apply.at, "the conditions of this CASE come to more than 1 MiB"));
    }
    let condition = |arm: usize| {
        let chosen = (arms > 0).then(|| format!("{case} ELSE {} END = {}", arms + 1, arm + 1));
        match (&filter, chosen) {
            (Some(filter), Some(chosen)) => Some(format!("({}) AND {chosen}", filter.text)),
            (filter, chosen) => chosen.or(filter.as_ref().map(|it| it.text.clone())),
        }
    };
    Ok((0..=arms).map(condition).collect())
}
