//! Reads Parquet files with polars' decoder. Only the wanted columns are fetched from the disk.

mod values;

use std::io::{self, Cursor};
use std::ops::Range;
use std::path::Path;

use polars_arrow::array::Array;
use polars_arrow::datatypes::{ArrowDataType, Field};
use polars_buffer::Buffer;
use polars_parquet::parquet::compression::Compression;
use polars_parquet::parquet::read::deserialize_metadata;
use polars_parquet::read::{
    BasicDecompressor, ColumnChunkMetadata, FileMetadata, Filter, PageReader, RowGroupMetadata,
    column_iter_to_arrays, infer_schema,
};
use rayon::prelude::*;

use super::body;
use super::columnar::{ColumnStore, SpelledCells};
use super::decoder::without_panic;
use super::file::{FileFormat, OpenFile};
use crate::diagnostics::quoted;
use crate::error::{Error, Result};

/// A Parquet file begins and ends with these bytes.
const MAGIC: &[u8] = b"PAR1";
/// The file ends with the length of its metadata, in four bytes, and then the magic.
const TRAILER_BYTES: u64 = 8;
/// This many bytes at the start of a file tell its format.
const SIGNATURE_BYTES: u64 = 8;
/// Decoding a page's header may take this much more memory than its column chunk has bytes.
const PAGE_HEADER_ALLOWANCE: usize = 1 << 20;
/// pandas stores an index that has no name under this prefix.
const PANDAS_INDEX: &str = "__index_level_";
const REMEDY: &str = "copy it again, or write it again from its source";

pub struct ParquetFile {
    file: Reader,
    metadata: FileMetadata,
    fields: Vec<Field>,
}

/// The reader fetches ranges of bytes, and names the file in its errors.
struct Reader {
    file: OpenFile,
    quoted_name: String,
}

impl Reader {
    fn io_error(&self, source: &io::Error) -> Error {
        Error::io(format!("read {}", self.quoted_name), source)
    }

    fn damaged(&self, symptom: &str) -> Error {
        Error::data(
            format!("{} is damaged: {symptom}", self.quoted_name),
            REMEDY,
        )
    }

    fn bytes(&self, range: Range<u64>) -> Result<Vec<u8>> {
        if range.start > range.end || Some(range.end) > self.file.length() {
            return Err(self.damaged("it refers to bytes beyond its end"));
        }
        let mut bytes = vec![0; (range.end - range.start) as usize];
        let outcome = self.file.read_at(range.start, &mut bytes);
        let outcome = self.file.require_unchanged().and(outcome);
        outcome.map_err(|source| self.io_error(&source))?;
        Ok(bytes)
    }

    /// Fetches the footer, which lists the columns and where their chunks lie.
    fn footer(&self) -> Result<Vec<u8>> {
        let Some(length) = self.file.length() else {
            return Err(Error::data(
                format!("{} is a folder or a pipe", self.quoted_name),
                "give the path of one Parquet file",
            ));
        };
        let start = self.bytes(0..length.min(SIGNATURE_BYTES))?;
        FileFormat::Parquet.require(&start)?;
        if !start.starts_with(MAGIC) {
            return Err(Error::data(
                format!("{} does not begin as a Parquet file does", self.quoted_name),
                format!("rename it to end in .csv if it is text, or else {REMEDY}"),
            ));
        }
        let trailer = self.bytes(length.saturating_sub(TRAILER_BYTES)..length)?;
        let Some(Ok(size)) = trailer.strip_suffix(MAGIC).map(<[u8; 4]>::try_from) else {
            return Err(self.damaged("it is cut short, or it is encrypted"));
        };
        match length.checked_sub(u64::from(u32::from_le_bytes(size)) + TRAILER_BYTES) {
            Some(footer_start) => self.bytes(footer_start..length),
            None => Err(self.damaged("it refers to bytes before its start")),
        }
    }
}

impl ParquetFile {
    pub fn open(path: &Path, quoted_name: &str) -> Result<Self> {
        let file = Reader {
            file: OpenFile::open(path)
                .map_err(|source| Error::io(format!("read {quoted_name}"), &source))?,
            quoted_name: quoted_name.into(),
        };
        let footer = file.footer()?;
        let decode = || {
            let metadata = deserialize_metadata(Buffer::from(footer)).ok()?;
            let schema = infer_schema(&metadata).ok()?;
            let fields: Vec<Field> = schema.iter_values().cloned().map(plain_field).collect();
            let mut heights = metadata.row_groups.iter().map(RowGroupMetadata::num_rows);
            let height = heights.try_fold(0, usize::checked_add)?;
            (height == metadata.num_rows).then_some((metadata, fields))
        };
        let (metadata, fields) = without_panic(decode)
            .flatten()
            .ok_or_else(|| file.damaged("its list of columns cannot be decoded"))?;
        body::require_width(fields.len())?;
        if metadata.num_rows == 0 || fields.is_empty() {
            return Err(Error::data(
                format!("{quoted_name} has no rows"),
                "give a file with rows",
            ));
        }
        Ok(Self {
            file,
            metadata,
            fields,
        })
    }

    /// Returns the names of the columns. A pandas index gets an empty name, as it does in CSV.
    pub fn names(&self) -> Vec<String> {
        let name = |field: &Field| match field.name.trim() {
            name if name.starts_with(PANDAS_INDEX) => String::new(),
            name => name.to_owned(),
        };
        self.fields.iter().map(name).collect()
    }

    /// Decodes the first `rows` cells of a column in one row group, and passes each array of them to `consume`.
    fn decode(
        &self,
        column: usize,
        group: &RowGroupMetadata,
        rows: usize,
        mut consume: impl FnMut(&dyn Array),
    ) -> Result<()> {
        let field = &self.fields[column];
        let damaged = || {
            let symptom = format!("column {} cannot be decoded", quoted(&field.name));
            self.file.damaged(&symptom)
        };
        let decode = || {
            let chunks = group.columns_under_root_iter(&field.name);
            let (mut pages, mut types) = (Vec::new(), Vec::new());
            for chunk in chunks.ok_or_else(damaged)? {
                pages.push(self.pages(chunk)?);
                types.push(&chunk.descriptor().descriptor.primitive_type);
            }
            let filter = Some(Filter::Range(0..rows));
            let (arrays, _) = column_iter_to_arrays(pages, types, field.clone(), filter)
                .map_err(|_| damaged())?;
            if arrays.iter().map(|array| array.len()).sum::<usize>() != rows {
                return Err(damaged());
            }
            for array in &arrays {
                consume(array.as_ref());
            }
            Ok(())
        };
        if rows == 0 {
            return Ok(());
        }
        without_panic(decode).unwrap_or_else(|| Err(damaged()))
    }

    fn pages(&self, chunk: &ColumnChunkMetadata) -> Result<BasicDecompressor> {
        if let codec @ (Compression::Brotli | Compression::Lzo) = chunk.compression() {
            return Err(Error::data(
                format!(
                    "{} is compressed with {codec:?}, which is not read",
                    self.file.quoted_name
                ),
                "write it with snappy, zstd, gzip or lz4",
            ));
        }
        let bytes = self.file.bytes(chunk.byte_range())?;
        let largest_page = bytes.len() + PAGE_HEADER_ALLOWANCE;
        let pages = PageReader::new(Cursor::new(bytes.into()), chunk, Vec::new(), largest_page);
        Ok(BasicDecompressor::new(pages, Vec::new()))
    }
}

/// Asks for the values of a categorical or an extension type, which is how the file stores them anyway.
fn plain_field(field: Field) -> Field {
    match field.dtype {
        ArrowDataType::Dictionary(_, values, _) => Field::new(field.name, *values, true),
        ArrowDataType::Extension(extension) => Field::new(field.name, extension.inner, true),
        _ => field,
    }
}

impl ColumnStore for ParquetFile {
    fn height(&self) -> usize {
        self.metadata.num_rows
    }

    fn stores_numbers(&self, column: usize) -> bool {
        values::number_copier(&self.fields[column].dtype).is_some()
    }

    fn require_flat(&self, column: usize) -> Result<()> {
        let field = &self.fields[column];
        if !field.dtype.is_nested() {
            return Ok(());
        }
        Err(Error::data(
            format!(
                "column {} holds lists or records, not single values",
                quoted(&field.name)
            ),
            "--exclude it, or write its parts as separate columns",
        ))
    }

    fn finite_numbers(&self, column: usize) -> Result<Option<Vec<f64>>> {
        let copy = values::number_copier(&self.fields[column].dtype)
            .expect("only a column that stores numbers is asked for them");
        let groups = &self.metadata.row_groups;
        let heights: Vec<usize> = groups.iter().map(RowGroupMetadata::num_rows).collect();
        let mut numbers = vec![0.0; self.height()];
        let parts: Vec<&mut [f64]> = body::parts(&mut numbers, &heights).collect();
        let fill = |(group, part): (&RowGroupMetadata, &mut [f64])| {
            let mut filled = 0;
            self.decode(column, group, part.len(), |array| {
                copy(array, &mut part[filled..filled + array.len()]);
                filled += array.len();
            })?;
            // A fold has no early exit, so it runs in vector lanes.
            Ok(part
                .iter()
                .fold(false, |any, value| any | value.is_infinite()))
        };
        let outcomes: Vec<Result<bool>> = groups.par_iter().zip(parts).map(fill).collect();
        let has_infinity = outcomes.into_iter().collect::<Result<Vec<bool>>>()?;
        Ok((!has_infinity.contains(&true)).then_some(numbers))
    }

    fn spelled(&self, column: usize, rows: usize) -> Result<SpelledCells> {
        let mut cells = SpelledCells::default();
        let mut rows_left = rows;
        for group in &self.metadata.row_groups {
            let taken = rows_left.min(group.num_rows());
            self.decode(column, group, taken, |array| {
                values::spell(array, &mut cells)
            })?;
            rows_left -= taken;
        }
        Ok(cells)
    }
}
