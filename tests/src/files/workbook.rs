//! Workbooks in the formats xlsx and ods.
//!
//! A row is given as its cells between `|`. A cell is a number, or else text, unless it has one of these forms:
//!
//! | form | is |
//! | --- | --- |
//! | `'007` | text |
//! | `46024@yyyy-mm-dd` | a number with one of [`FORMATS`] |
//! | `=A1+1:5`, `=A1+1` | a formula with its stored value, or with none |
//! | `#DIV/0!` | an error |

use std::fmt::Write;

pub const FORMATS: [&str; 6] =
    ["yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss", "hh:mm", "00000", "000-00-0000", "0.00"];

const MAIN: &str = "http://schemas.openxmlformats.org/spreadsheetml/2006/main";
const RELATIONS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

#[derive(Default)]
pub struct Sheet {
    pub name: String,
    pub rows: Vec<String>,
    /// Such as `A1:B1`.
    pub merged: Vec<&'static str>,
    pub is_hidden: bool,
}

impl Sheet {
    pub fn new(name: &str, rows: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            name: name.into(),
            rows: rows.into_iter().map(Into::into).collect(),
            ..Self::default()
        }
    }

    fn xml(&self) -> String {
        let mut xml = format!("<worksheet xmlns='{MAIN}'><sheetData>");
        for (number, row) in (1..).zip(&self.rows) {
            _ = write!(xml, "<row r='{number}'>");
            for (letter, cell) in
                ('A'..='Z').zip(row.split('|')).filter(|(_, cell)| !cell.is_empty())
            {
                _ = write!(xml, "<c r='{letter}{number}'{}</c>", cell_xml(cell));
            }
            xml += "</row>";
        }
        let merged = self.merged.iter().map(|range| format!("<mergeCell ref='{range}'/>"));
        xml + &format!(
            "</sheetData><mergeCells>{}</mergeCells></worksheet>",
            String::from_iter(merged)
        )
    }
}

fn cell_xml(cell: &str) -> String {
    if let Some((number, format)) = cell.split_once('@') {
        let style = 1 + FORMATS.iter().position(|it| *it == format).unwrap();
        return format!(" s='{style}'><v>{number}</v>");
    }
    if let Some(formula) = cell.strip_prefix('=') {
        let (formula, value) = formula.split_once(':').unwrap_or((formula, ""));
        return format!("><f>{formula}</f><v>{value}</v>");
    }
    match cell.parse::<f64>() {
        Ok(_) => format!("><v>{cell}</v>"),
        Err(_) if cell.starts_with('#') => format!(" t='e'><v>{cell}</v>"),
        Err(_) => format!(" t='inlineStr'><is><t>{}</t></is>", cell.trim_start_matches('\'')),
    }
}

pub fn xlsx(sheets: &[Sheet]) -> Vec<u8> {
    xlsx_with("", sheets)
}

/// `settings` is XML for the workbook's own part.
pub fn xlsx_with(settings: &str, sheets: &[Sheet]) -> Vec<u8> {
    let each = |part: &dyn Fn(usize, &Sheet) -> String| {
        String::from_iter((1..).zip(sheets).map(|(n, it)| part(n, it)))
    };
    let relation = |id: &str, kind: &str, target: &str| {
        format!("<Relationship Id='{id}' Type='{RELATIONS}/{kind}' Target='{target}'/>")
    };
    let relations = |all: String| {
        format!(
            "<Relationships xmlns='http://schemas.openxmlformats.org/package/2006/relationships'>{all}</Relationships>"
        )
    };
    let listed = each(&|n, sheet| {
        let state = if sheet.is_hidden { "hidden" } else { "visible" };
        format!("<sheet name='{}' sheetId='{n}' state='{state}' r:id='r{n}'/>", sheet.name)
    });
    let formats = (164..)
        .zip(FORMATS)
        .map(|(id, code)| format!("<numFmt numFmtId='{id}' formatCode='{code}'/>"));
    let styles =
        (164..164 + FORMATS.len()).map(|id| format!("<xf numFmtId='{id}' applyNumberFormat='1'/>"));
    let (formats, styles) = (String::from_iter(formats), String::from_iter(styles));
    let mut files = vec![
        ("[Content_Types].xml".to_owned(), "<Types xmlns='http://schemas.openxmlformats.org/package/2006/content-types'><Default Extension='xml' ContentType='application/xml'/></Types>".to_owned()),
        ("_rels/.rels".into(), relations(relation("r", "officeDocument", "xl/workbook.xml"))),
        ("xl/_rels/workbook.xml.rels".into(), relations(each(&|n, _| relation(&format!("r{n}"), "worksheet", &format!("worksheets/sheet{n}.xml"))))),
        ("xl/workbook.xml".into(), format!("<workbook xmlns='{MAIN}' xmlns:r='{RELATIONS}'>{settings}<sheets>{listed}</sheets></workbook>")),
        ("xl/styles.xml".into(), format!("<styleSheet xmlns='{MAIN}'><numFmts>{formats}</numFmts><cellXfs><xf numFmtId='0'/>{styles}</cellXfs></styleSheet>")),
    ];
    files.extend(
        (1..).zip(sheets).map(|(n, sheet)| (format!("xl/worksheets/sheet{n}.xml"), sheet.xml())),
    );
    super::zip(&Vec::from_iter(files.iter().map(|(name, xml)| (name.as_str(), xml.as_bytes()))))
}

/// `rows` is the XML inside the one table.
pub fn ods(rows: &str) -> Vec<u8> {
    let content = format!(
        "<office:document-content><office:body><office:spreadsheet><table:table table:name='Sheet1'>{rows}\
         </table:table></office:spreadsheet></office:body></office:document-content>"
    );
    super::zip(&[
        ("mimetype", b"application/vnd.oasis.opendocument.spreadsheet"),
        ("META-INF/manifest.xml", b"<manifest:manifest></manifest:manifest>"),
        ("content.xml", content.as_bytes()),
    ])
}
