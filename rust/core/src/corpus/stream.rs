//! A file range as a stream of UTF-8: decompressed, decoded, and without its byte order mark.

use std::io::{self, Cursor, ErrorKind, Read};
use std::path::{Path, PathBuf};

use super::decompress::decompressed;
use super::file_range::{Compression, FileRange};
use super::input::{self, Reader};
use super::reading::{MakeTranscoder, Transcoder};
use crate::{Error, Result, Watch};

pub const UTF8_MARK: &[u8] = "\u{feff}".as_bytes();
/// The mark of UTF-32-LE starts with that of UTF-16-LE, so it comes first.
const WIDE_MARKS: [(&[u8], &str); 4] = [
    (b"\xff\xfe\0\0", "utf-32-le"),
    (b"\0\0\xfe\xff", "utf-32-be"),
    (b"\xff\xfe", "utf-16-le"),
    (b"\xfe\xff", "utf-16-be"),
];
pub const ENCODING_ADVICE: &str =
    "If it is text in another encoding, name that with the `encoding` option";
pub const HEAD_BYTES: usize = 8 << 10;
const CHUNK_BYTES: usize = 128 << 10;

pub struct Stream<'a> {
    reader: io::Take<io::Chain<Cursor<Vec<u8>>, Reader<'a>>>,
    /// The position of the first byte, in the units of [`FileRange::end`].
    pub start: u64,
    /// Positions in the stream are positions in the file.
    pub seekable: bool,
}

impl<'a> Stream<'a> {
    pub fn open(range: &FileRange, transcoder: MakeTranscoder, watch: &'a Watch) -> Result<Self> {
        let open = || {
            let reader = decompressed(input::open(range, watch)?, range.compression)?;
            let mut stream = if range.start == 0 {
                Stream::decode(reader, range.encoding.as_deref(), transcoder, &range.path)?
            } else {
                Stream::with_head(Vec::new(), reader, range.start, true)
            };
            stream.seekable &= range.compression == Compression::None && !range.is_pipe();
            stream.reader.set_limit(range.end.unwrap_or(u64::MAX).saturating_sub(stream.start));
            Ok(stream)
        };
        open().map_err(|error| read_failure(error, &range.path, 1))
    }

    /// A byte order mark overrides `declared`, and is dropped.
    fn decode(
        mut reader: Reader<'a>,
        declared: Option<&str>,
        transcoder: MakeTranscoder,
        path: &Path,
    ) -> io::Result<Self> {
        let mut head = first_bytes(&mut reader)?;
        let marked = WIDE_MARKS.iter().find(|(mark, _)| head.starts_with(mark));
        let declared = declared.filter(|_| !head.starts_with(UTF8_MARK));
        let encoding = marked.map(|(_, name)| *name).or(declared);
        if let Some(encoding) = encoding {
            reader = Box::new(Transcoded {
                path: path.to_owned(),
                input: Box::new(Cursor::new(head).chain(reader)),
                transcoder: transcoder(encoding).map_err(io::Error::other)?,
                output: Cursor::default(),
                ended: false,
            });
            head = first_bytes(&mut reader)?;
        }
        let start = if head.starts_with(UTF8_MARK) { UTF8_MARK.len() } else { 0 };
        head.drain(..start);
        Ok(Stream::with_head(head, reader, start as u64, encoding.is_none()))
    }

    fn with_head(head: Vec<u8>, rest: Reader<'a>, start: u64, seekable: bool) -> Self {
        Stream { reader: Cursor::new(head).chain(rest).take(u64::MAX), start, seekable }
    }

    /// The file's first few kilobytes, if the stream starts there.
    pub fn head(&self) -> &[u8] {
        self.reader.get_ref().get_ref().0.get_ref()
    }

    /// The same for any stream of `range`, at the price of opening the file again.
    pub fn head_of_file(&self, range: &FileRange, transcoder: MakeTranscoder) -> Result<Vec<u8>> {
        if range.start == 0 {
            return Ok(self.head().to_vec());
        }
        Ok(Stream::open(&range.whole_file(), transcoder, &Watch::default())?.head().to_vec())
    }

    /// Fills `buffer` unless the stream ends or fails first, and adds what it read to `filled`.
    /// Tells whether the stream ended.
    pub fn fill(&mut self, mut buffer: &mut [u8], filled: &mut usize) -> io::Result<bool> {
        while !buffer.is_empty() {
            match self.reader.read(buffer) {
                Ok(0) => return Ok(true),
                Ok(count) => (buffer, *filled) = (&mut buffer[count..], *filled + count),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(false)
    }
}

/// A file that is in memory whole as checked UTF-8, decoded as a corpus would be.
pub fn decoded(
    bytes: &[u8],
    encoding: Option<&str>,
    transcoder: MakeTranscoder,
    name: &Path,
) -> Result<Vec<u8>> {
    let mut text = Vec::with_capacity(bytes.len());
    let start = Stream::decode(Box::new(bytes), encoding, transcoder, name)
        .and_then(|mut stream| stream.reader.read_to_end(&mut text).map(|_| stream.start))
        .map_err(|error| read_failure(error, name, 1))?;
    if let Err(error) = simdutf8::compat::from_utf8(&text) {
        let at = error.valid_up_to();
        let fault = not_utf8(start + at as u64, text[at]);
        return Err(Error::Malformed(format!("{}: {fault}", name.display())));
    }
    Ok(text)
}

pub fn not_utf8(position: u64, byte: u8) -> String {
    format!("the file is not UTF-8 text (byte {position} is {byte:#04x}). {ENCODING_ADVICE}")
}

/// Tells apart a failure that has its own message, one of the disk, and one of the decompressor
/// in `line`.
pub fn read_failure(error: io::Error, path: &Path, line: u64) -> Error {
    match error.downcast::<Error>() {
        Ok(error) => error,
        Err(error) if error.raw_os_error().is_some() => Error::io(path)(error),
        Err(error) => Error::Malformed(format!(
            "{}, line {line}: the compressed data is truncated or damaged ({error})",
            path.display()
        )),
    }
}

fn first_bytes(reader: &mut Reader) -> io::Result<Vec<u8>> {
    let mut head = Vec::with_capacity(HEAD_BYTES);
    reader.take(HEAD_BYTES as u64).read_to_end(&mut head).map(|_| head)
}

struct Transcoded<'a> {
    path: PathBuf,
    input: Reader<'a>,
    transcoder: Box<dyn Transcoder>,
    output: Cursor<Vec<u8>>,
    ended: bool,
}

impl Read for Transcoded<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !self.ended && self.output.position() == self.output.get_ref().len() as u64 {
            let mut chunk = Vec::with_capacity(CHUNK_BYTES);
            let count = self.input.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut chunk)?;
            self.ended = count < CHUNK_BYTES;
            let converted =
                self.transcoder.convert(&chunk, self.ended).map_err(|error| match error {
                    Error::Malformed(fault) => {
                        Error::Malformed(format!("{}, {fault}", self.path.display()))
                    }
                    other => other,
                });
            self.output = Cursor::new(converted.map_err(io::Error::other)?);
        }
        self.output.read(buffer)
    }
}
