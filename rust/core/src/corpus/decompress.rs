//! Compressed files, also several that were joined end to end.

use std::io::{self, BufRead, BufReader, Read};

use bzip2::bufread::BzDecoder;
use flate2::bufread::GzDecoder;

use super::file_range::Compression;
use super::input::Reader;

const BUFFER_BYTES: usize = 128 << 10;
/// What `zstd --long=31` writes, as some public dumps do.
const ZSTD_WINDOW_LOG: u32 = 31;

pub fn decompressed(stored: Reader<'_>, compression: Compression) -> io::Result<Reader<'_>> {
    let buffered = |stored| BufReader::with_capacity(BUFFER_BYTES, stored);
    Ok(match compression {
        Compression::None => stored,
        Compression::Gzip => Box::new(Members(Some(GzDecoder::new(buffered(stored))))),
        Compression::Zstd => {
            let mut decoder = zstd::Decoder::with_buffer(buffered(stored))?;
            decoder.window_log_max(ZSTD_WINDOW_LOG)?;
            Box::new(decoder)
        }
        Compression::Xz => {
            Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(buffered(stored)))
        }
        Compression::Bzip2 => Box::new(Members(Some(BzDecoder::new(buffered(stored))))),
    })
}

/// Decodes one of the parts that a compressed file was joined from.
trait Member: Read {
    type Input: BufRead;

    fn start(input: Self::Input) -> Self;
    fn finish(self) -> Self::Input;
}

impl<R: BufRead> Member for GzDecoder<R> {
    type Input = R;

    fn start(input: R) -> Self {
        Self::new(input)
    }

    fn finish(self) -> R {
        self.into_inner()
    }
}

impl<R: BufRead> Member for BzDecoder<R> {
    type Input = R;

    fn start(input: R) -> Self {
        Self::new(input)
    }

    fn finish(self) -> R {
        self.into_inner()
    }
}

/// Members in turn. Zeros may follow each, as Python allows: tapes and block devices pad files so.
/// `None` is the end.
struct Members<M>(Option<M>);

impl<M: Member> Read for Members<M> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let count = member.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            if let Some(mut input) = self.0.take().map(M::finish) {
                self.0 = skip_zeros(&mut input)?.then(|| M::start(input));
            }
        }
        Ok(0)
    }
}

/// Tells whether anything follows them.
fn skip_zeros(reader: &mut impl BufRead) -> io::Result<bool> {
    loop {
        let chunk = reader.fill_buf()?;
        let zeros = chunk.iter().take_while(|&&byte| byte == 0).count();
        if zeros == 0 {
            return Ok(!chunk.is_empty());
        }
        reader.consume(zeros);
    }
}
