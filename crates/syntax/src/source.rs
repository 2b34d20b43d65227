//! The text of every file that was read, so that a span alone is enough to quote it.

use std::sync::{Arc, OnceLock};

use parking_lot::RwLock;
use serde::{Deserialize, Serialize};
use unicode_segmentation::UnicodeSegmentation;

use crate::Name;
use crate::outline::Outline;

/// A file's place in [`Sources`], in the order of adding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FileId(pub u32);

/// A half-open range of bytes in one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// The smallest span that covers both. Spans in different files have none, and give `self`.
    pub fn to(self, other: Span) -> Span {
        if self.file != other.file {
            return self;
        }
        Span { file: self.file, start: self.start.min(other.start), end: self.end.max(other.end) }
    }
}

/// A place in a file. Lines and columns count from 1, and a column is a grapheme cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Position {
    pub line: u32,
    pub column: u32,
    pub byte: u32,
}

/// One file's name, as errors show it, and its text.
#[derive(Debug)]
pub struct SourceFile {
    pub name: Name,
    pub text: Arc<str>,
    line_starts: OnceLock<Vec<u32>>,
    pub(crate) outline: OnceLock<Outline>,
}

impl SourceFile {
    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            std::iter::once(0).chain(self.text.match_indices('\n').map(|(at, _)| at as u32 + 1)).collect()
        })
    }

    /// The number of the line that holds a byte.
    pub fn line(&self, byte: u32) -> u32 {
        self.line_starts().partition_point(|&start| start <= byte) as u32
    }

    /// The offset of a line's first byte.
    pub fn line_start(&self, line: u32) -> u32 {
        self.line_starts().get(line.saturating_sub(1) as usize).copied().unwrap_or(self.text.len() as u32)
    }

    pub fn position(&self, byte: u32) -> Position {
        let line = self.line(byte);
        let before = self.text.get(self.line_start(line) as usize..self.text.floor_char_boundary(byte as usize));
        Position { line, column: before.unwrap_or("").graphemes(true).count() as u32 + 1, byte }
    }
}

/// All files of a run. Files are only ever added, from any thread.
#[derive(Debug, Default)]
pub struct Sources {
    files: RwLock<Vec<Arc<SourceFile>>>,
}

impl Sources {
    pub fn new() -> Sources {
        Sources::default()
    }

    pub fn add(&self, name: impl Into<Name>, text: impl Into<Arc<str>>) -> FileId {
        let file = Arc::new(SourceFile {
            name: name.into(),
            text: text.into(),
            line_starts: OnceLock::new(),
            outline: OnceLock::new(),
        });
        let mut files = self.files.write();
        files.push(file);
        FileId(files.len() as u32 - 1)
    }

    /// The file, unless the id belongs to other sources.
    pub fn get(&self, file: FileId) -> Option<Arc<SourceFile>> {
        self.files.read().get(file.0 as usize).cloned()
    }

    pub fn name(&self, file: FileId) -> Name {
        self.get(file).map(|file| file.name.clone()).unwrap_or_default()
    }

    pub fn text(&self, file: FileId) -> Arc<str> {
        self.get(file).map(|file| file.text.clone()).unwrap_or_default()
    }

    /// The text that a span covers.
    pub fn snippet(&self, span: Span) -> String {
        self.text(span.file).get(span.start as usize..span.end as usize).unwrap_or("").to_owned()
    }

    /// Where a span starts.
    pub fn position(&self, span: Span) -> Position {
        self.get(span.file).map_or(Position { line: 1, column: 1, byte: 0 }, |file| file.position(span.start))
    }

    /// `main.tf line 3`, for use in a sentence.
    pub fn locate(&self, span: Span) -> String {
        format!("{} line {}", self.name(span.file), self.get(span.file).map_or(1, |file| file.line(span.start)))
    }

    /// Every file so far, in the order of their ids.
    pub fn files(&self) -> Vec<Arc<SourceFile>> {
        self.files.read().clone()
    }
}
