//! Counting what the targets did with some records, and writing down those that they refused.

use super::lane::Lane;
use super::late_tables;
use longshore_database::apply::{
    ABSENT, Fields, LINE, Layout, Outcome, RECORD, Refusal, SOURCE, Selection, Slot, Sql, matching,
};
use longshore_database::ledger::rejects;
use longshore_database::{Datum, TableName};
use longshore_format::{Cell, Kind, rewrite};
use longshore_model::fault::Result;
use longshore_model::state::Reject;
use std::collections::BTreeMap;

/// At most this many refused records are fetched at once, and no more once they have this many bytes.
const PAGE: (usize, u64) = (1000, 4 << 20);

/// Fails if this passes the error limit.
pub fn record(lane: &mut Lane, layout: &Layout, work: &TableName, outcome: &Outcome) -> Result<()> {
    outcome.add_to(&mut lane.progress.counts);
    if !outcome.refusals.is_empty() {
        late_tables::make(lane, layout)?;
    }
    let tables: Vec<_> = lane.run.detail.tables.sets.iter().map(|set| set.uv.clone()).collect();
    for page in pages(lane, layout, work, &outcome.refusals)? {
        let staged = fetch(lane, layout, work, page)?;
        let mut by_target = vec![Vec::new(); tables.len()];
        for Refusal { record, rule, reason } in page {
            let (target, (source, line_no, text)) = (layout.rules[*rule].home, &staged[record]);
            by_target[target].push(Reject {
                table: String::new(),
                source: source.clone(),
                record_no: *record,
                line_no: *line_no,
                field: reason.column.clone(),
                code: reason.code.clone(),
                message: lane.plan.text.conceal(&reason.message),
                record: text.clone(),
            });
        }
        for (table, refused) in tables.iter().zip(&by_target).filter(|(_, r)| !r.is_empty()) {
            lane.remember(table, refused.iter());
            rejects::write(lane.db, table, &lane.run.id, refused.iter().map(|r| (r, None)))?;
        }
    }
    lane.check_error_limit()
}

fn pages<'r>(
    lane: &mut Lane,
    layout: &Layout,
    work: &TableName,
    refusals: &'r [Refusal],
) -> Result<Vec<&'r [Refusal]>> {
    let may_be_long = |slot: &&Slot| {
        let kind = &slot.ty.kind;
        matches!(
            kind,
            Kind::Text { .. } | Kind::Json | Kind::Bytes | Kind::Other | Kind::Compound(_)
        )
    };
    let sizes = layout.slots.iter().filter(may_be_long);
    let sizes: String =
        sizes.map(|slot| format!(", {}", layout.dialect.size_of(&slot.column))).collect();
    let mut pages = Vec::new();
    for mut rest in refusals.chunks(PAGE.0) {
        let rows = select(lane, layout, work, rest, &format!("{RECORD}{sizes}"))?;
        let size_of =
            |row: &Vec<Datum>| (row[0].number(), row[1..].iter().map(Datum::number).sum());
        let sizes: BTreeMap<u64, u64> = rows.iter().map(size_of).collect();
        while !rest.is_empty() {
            let mut size = 0;
            let last = rest.iter().position(|refusal| {
                size += sizes.get(&refusal.record).unwrap_or(&0);
                size >= PAGE.1
            });
            let page;
            (page, rest) = rest.split_at(last.map_or(rest.len(), |last| last + 1));
            pages.push(page);
        }
    }
    Ok(pages)
}

fn select(
    lane: &mut Lane,
    layout: &Layout,
    work: &TableName,
    refusals: &[Refusal],
    columns: &str,
) -> Result<Vec<Vec<Datum>>> {
    let selection = Selection::of(refusals.iter().map(|refusal| refusal.record).collect());
    let from = Sql::new(layout, Fields::Work).from(work, &selection);
    lane.db.applying(true)?;
    let rows = lane.db.query(&format!("SELECT {columns} {from}"), &[])?;
    lane.db.applying(false).map(|()| rows)
}

/// Each record's source and line, and its fields as the job would read them.
fn fetch(
    lane: &mut Lane,
    layout: &Layout,
    work: &TableName,
    refusals: &[Refusal],
) -> Result<BTreeMap<u64, (String, u64, String)>> {
    let text = layout.dialect.type_of(Kind::Text { max_chars: None });
    let slot_of = |field| layout.slots.iter().enumerate().find(|(_, slot)| slot.field == field);
    let slots: Vec<_> = (0..layout.fields.len()).map(slot_of).collect();
    let null = layout.dialect.text_of("NULL", &text);
    let fields = slots.iter().map(|slot| match slot {
        Some((_, slot)) => layout.dialect.text_of(&slot.column, &slot.ty),
        None => null.clone(),
    });
    let (fields, absent) =
        (fields.collect::<Vec<_>>().join(", "), if layout.sparse { ABSENT } else { &null });
    let rows = select(
        lane,
        layout,
        work,
        refusals,
        &format!("{RECORD}, {SOURCE}, {LINE}, {absent}, {fields}"),
    )?;
    let detail = &lane.run.detail;
    let staged = rows.iter().map(|row| {
        let lacks =
            |slot: usize| row[3].text().is_some_and(|digits| digits.get(slot..=slot) == Some("1"));
        let cells = layout.fields.iter().zip(&slots).zip(&row[4..]).map(|((name, slot), value)| {
            let kind = slot.map_or(&text.kind, |(_, slot)| &slot.ty.kind);
            Cell {
                name,
                kind,
                text: value.shown(),
                absent: slot.is_none_or(|(index, _)| lacks(index)),
            }
        });
        let mut cells: Vec<_> = cells.collect();
        let own = detail.heading_at(row[0].number()).filter(|own| own.fields.is_some());
        if let Some(names) = own.and_then(|own| own.fields.as_ref()) {
            let cell = |name| {
                let known = matching(name, cells.iter().map(|cell| cell.name)).map(|it| &cells[it]);
                let kind = known.map_or(&text.kind, |cell| cell.kind);
                Cell { name, kind, text: known.and_then(|cell| cell.text.clone()), absent: false }
            };
            cells = names.iter().map(String::as_str).map(cell).collect();
        }
        let heading = own.or(detail.headings.first()).map(|it| &it.heading);
        let line = rewrite(&lane.plan.format, heading, &cells);
        (row[0].number(), (row[1].string(), row[2].number(), line))
    });
    Ok(staged.collect())
}
