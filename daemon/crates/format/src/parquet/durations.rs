//! Which columns are durations. Parquet has no such type, so Arrow's writers store plain integers, and
//! give the unit only in a copy of their own schema. That is a FlatBuffer, of which five fields are read here.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use parquet::file::metadata::FileMetaData;

const KEY: &str = "ARROW:schema";
/// The number of this type in Arrow's `Schema.fbs`.
const DURATION: u8 = 18;

/// For each column that is one, its place and the nanoseconds in its unit.
pub fn units(file: &FileMetaData) -> Vec<(usize, i64)> {
    let pair = file.key_value_metadata().into_iter().flatten().find(|it| it.key == KEY);
    let bytes =
        pair.and_then(|it| BASE64_STANDARD.decode(it.value.as_ref()?).ok()).unwrap_or_default();
    // A message starts with a marker, unless it is old, and then its length.
    let message = bytes.strip_prefix(&[0xFF; 4]).unwrap_or(&bytes).get(4..).unwrap_or_default();
    let (buffer, count) = (Buffer(message), file.schema().get_fields().len());
    let fields = buffer.follow(0).and_then(|message| buffer.child(buffer.child(message, 2)?, 1));
    let Some(fields) =
        fields.filter(|at| buffer.word(*at).map(u32::from_le_bytes) == Some(count as u32))
    else {
        return Vec::new();
    };
    let unit = |place: usize| {
        let field = buffer.follow(fields + 4 + 4 * place)?;
        buffer.word(buffer.slot(field, 2)?).filter(|[kind]| *kind == DURATION)?;
        // Seconds are 0 and nanoseconds 3. The default is milliseconds.
        let [code] =
            buffer.slot(buffer.child(field, 3)?, 0).map_or(Some([1]), |at| buffer.word(at))?;
        Some((place, 1000_i64.pow(3_u8.checked_sub(code)?.into())))
    };
    (0..count).filter_map(unit).collect()
}

/// Tables and values are given by their offsets.
struct Buffer<'a>(&'a [u8]);

impl Buffer<'_> {
    fn word<const N: usize>(&self, at: usize) -> Option<[u8; N]> {
        self.0.get(at..)?.first_chunk().copied()
    }

    fn follow(&self, at: usize) -> Option<usize> {
        at.checked_add(u32::from_le_bytes(self.word(at)?) as usize)
    }

    /// Where a table has its field of this number. `None` if it leaves that out.
    fn slot(&self, table: usize, number: usize) -> Option<usize> {
        let index = table.checked_add_signed(-(i32::from_le_bytes(self.word(table)?) as isize))?;
        let short = |at| self.word(index + at).map(|it| usize::from(u16::from_le_bytes(it)));
        let entry = Some(4 + 2 * number).filter(|entry| Some(*entry) < short(0))?;
        short(entry).filter(|offset| *offset > 0).map(|offset| table + offset)
    }

    fn child(&self, table: usize, number: usize) -> Option<usize> {
        self.follow(self.slot(table, number)?)
    }
}
