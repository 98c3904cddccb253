//! Writes the merges, which name each token of a large vocabulary about four times. Escaping each
//! name once makes that several times as quick.

use std::io::{self, Write};

use serde::{Serialize, Serializer};
use serde_json::ser::Formatter;

use crate::model::spelling::Names;
use crate::model::{Id, Merge};

/// Compact JSON, in which bytes stand for themselves. [`MergeNames`] needs this formatter.
pub struct VerbatimBytes;

impl Formatter for VerbatimBytes {
    fn write_byte_array<W: ?Sized + Write>(&mut self, out: &mut W, json: &[u8]) -> io::Result<()> {
        out.write_all(json)
    }
}

pub struct MergeNames<'a> {
    pub merges: &'a [Merge],
    pub names: &'a Names,
}

struct Json<'a>(&'a [u8]);

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_bytes(self.0)
    }
}

impl Serialize for MergeNames<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let (mut quoted, mut offsets) = (Vec::new(), vec![0]);
        for name in self.names.iter() {
            serde_json::to_writer(&mut quoted, name).expect("memory takes all");
            offsets.push(quoted.len());
        }
        let name = |id: Id| Json(&quoted[offsets[id as usize]..offsets[id as usize + 1]]);
        out.collect_seq(self.merges.iter().map(|merge| (name(merge.left), name(merge.right))))
    }
}
