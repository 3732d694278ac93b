//! The formats that a workbook may have.

use crate::packed::zip_file::Archive;

#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    Xlsx,
    Xlsb,
    Xls,
    Ods,
}

impl Family {
    /// `None` for a zip that is no workbook.
    pub fn of_zip(archive: &Archive) -> Option<Self> {
        let names: Vec<_> = archive
            .file_names()
            .flatten()
            .map(|name| name.to_lowercase().replace('\\', "/"))
            .collect();
        let has = |name: &str| names.iter().any(|it| it == name);
        match (
            has("[content_types].xml") && has("_rels/.rels"),
            has("content.xml") && has("mimetype"),
        ) {
            _ if has("xl/workbook.bin") => Some(Self::Xlsb),
            (is_package, _) if is_package || has("xl/workbook.xml") => Some(Self::Xlsx),
            (_, is_open_document) => is_open_document.then_some(Self::Ods),
        }
    }
}
