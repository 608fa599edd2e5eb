//! Finds secrets in a text. A few short stretches of each secret are anchors, from which a match is
//! grown both ways. So neither adding nor searching gets slower with the number of secrets.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, Hash};
use std::ops::Range;

use super::embedded::{alternations, is_name, is_random};
use super::reading::{Reading, is_layout};

const ANCHOR: usize = super::SHORTEST_SECRET;
const ANCHOR_SPACING: usize = 24;
/// Beyond this only the end of a secret has anchors.
const ANCHORED_BYTES: usize = 8192;
/// Many secrets may begin alike, as JSON Web Tokens do.
const MOST_PER_ANCHOR: usize = 16;
const FILTER_BITS: u32 = 18;

/// How many encodings may lie on top of one another.
const DEEPEST: usize = 3;

/// How much of a secret is masked by itself: its start or end at an ellipsis, that of a random one,
/// that of any other password, the middle of either, and any part of any secret.
const PIECE_AT_ELLIPSIS: usize = 8;
const PIECE_OF_RANDOM: usize = 10;
const PIECE_OF_PASSWORD: usize = 16;
const PIECE_IN_THE_MIDDLE: usize = 32;
const PIECE_OF_ANYTHING: usize = 128;

#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Whole,
    Pieces,
}

pub struct Index {
    seen: HashSet<u64>,
    secrets: Vec<Secret>,
    /// Each is a secret's number and a place in it.
    anchors: HashMap<u64, Vec<(usize, usize)>>,
    /// Spares most places in a text the look into `anchors`.
    filter: Vec<bool>,
    /// Those of which too little is left without their layout.
    verbatim: Vec<Vec<u8>>,
}

struct Secret {
    /// Without layout.
    bytes: Vec<u8>,
    /// So short that two ordinary words might spell it.
    is_word: bool,
    shortest_piece: usize,
}

impl Default for Index {
    fn default() -> Self {
        let (seen, secrets, anchors, verbatim) = Default::default();
        Self { seen, secrets, anchors, filter: vec![false; 1 << FILTER_BITS], verbatim }
    }
}

impl Index {
    /// True the first time only.
    pub fn is_new(&mut self, value: impl Hash) -> bool {
        let hash = self.seen.hasher().hash_one(value);
        self.seen.insert(hash)
    }

    /// The parts of a URL or a configuration are mostly names, which must stay readable elsewhere.
    pub fn add(&mut self, secret: &[u8]) {
        let start = String::from_utf8_lossy(&secret[..secret.len().min(256)]);
        let shortest_piece = if ["\n", "://", ": ", "\":", " = "].iter().any(|sign| start.contains(sign)) {
            PIECE_OF_ANYTHING
        } else if is_random(start.as_bytes()) {
            PIECE_OF_RANDOM
        } else {
            PIECE_OF_PASSWORD
        };
        self.insert(secret, shortest_piece, DEEPEST);
    }

    /// A line of a key is a secret in itself. One of a configuration may end in an id that is public.
    pub fn add_line(&mut self, line: &[u8]) {
        let is_key = is_random(line) && !line.iter().rev().skip(2).any(|byte| b" :=".contains(byte));
        self.insert(line, if is_key { PIECE_OF_PASSWORD } else { PIECE_OF_ANYTHING }, DEEPEST);
    }

    pub fn find(&self, text: &[u8], extent: Extent) -> Vec<Range<usize>> {
        if self.seen.is_empty() { Vec::new() } else { self.find_below(text, extent, DEEPEST) }
    }

    fn insert(&mut self, secret: &[u8], shortest_piece: usize, depth: usize) {
        if secret.len() < ANCHOR || !self.is_new(secret) {
            return;
        }
        // Taking the escapes off a text also takes off what only looks like one in a secret.
        if let Some(unescaped) = Reading::unescaped(secret).filter(|_| depth > 0) {
            self.insert(&unescaped.bytes, shortest_piece, depth - 1);
        }
        let bytes = Reading::without_layout(secret).bytes;
        let Some(last) = bytes.len().checked_sub(ANCHOR) else { return self.verbatim.push(secret.into()) };
        let key_at = |at: usize| bytes[at..at + ANCHOR].iter().fold(0, |key, byte| shifted(key, *byte));
        let mut is_anchored = false;
        for at in (0..last.min(ANCHORED_BYTES)).step_by(ANCHOR_SPACING).chain([last]) {
            if self.crowd(key_at(at)) < MOST_PER_ANCHOR {
                self.anchor(key_at(at), at);
                is_anchored = true;
            }
        }
        if !is_anchored {
            let rarest = (0..=last.min(ANCHORED_BYTES)).min_by_key(|at| self.crowd(key_at(*at))).unwrap_or(0);
            self.anchor(key_at(rarest), rarest);
        }
        let is_word = secret.len() < PIECE_OF_PASSWORD && bytes.len() == secret.len();
        self.secrets.push(Secret { bytes, is_word, shortest_piece });
    }

    fn crowd(&self, key: u64) -> usize {
        self.anchors.get(&key).map_or(0, Vec::len)
    }

    /// For the secret that is about to be pushed.
    fn anchor(&mut self, key: u64, at: usize) {
        self.filter[slot(key)] = true;
        self.anchors.entry(key).or_default().push((self.secrets.len(), at));
    }

    fn find_below(&self, text: &[u8], extent: Extent, depth: usize) -> Vec<Range<usize>> {
        let mut spans = self.find_plain(text, extent);
        for secret in &self.verbatim {
            let places = text.windows(secret.len()).enumerate().filter(|(_, window)| window == secret);
            spans.extend(places.map(|(start, _)| start..start + secret.len()));
        }
        if depth > 0 && text.len() >= ANCHOR {
            for reading in Reading::decodings(text) {
                let found = self.find_below(&reading.bytes, extent, depth - 1);
                spans.extend(found.into_iter().map(|span| reading.source(span)));
            }
        }
        spans
    }

    fn find_plain(&self, text: &[u8], extent: Extent) -> Vec<Range<usize>> {
        let (mut spans, mut reading) = (Vec::new(), None);
        // `end` and `covered` count without layout. No long match is compared twice.
        let (mut key, mut next, mut end, mut covered) = (0, 0, 0, 0usize);
        while next < text.len() {
            let byte = text[next];
            next += 1;
            if is_layout(byte) {
                continue;
            }
            (key, end) = (shifted(key, byte), end + 1);
            if !self.filter[slot(key)] || end <= covered {
                continue;
            }
            for (number, at) in self.anchors.get(&key).into_iter().flatten() {
                let reading = reading.get_or_insert_with(|| Reading::without_layout(text));
                let (secret, bare, start) = (&self.secrets[*number], &reading.bytes, end - ANCHOR);
                let reach = covered.saturating_sub(PIECE_OF_ANYTHING).min(start);
                let before = common(bare[reach..start].iter().rev(), secret.bytes[..*at].iter().rev());
                let after = common(bare[start..].iter(), secret.bytes[*at..].iter());
                let (span, piece) = (start - before..start + after, at - before..at + after);
                let is_found = piece.len() == secret.bytes.len()
                    || (extent == Extent::Pieces && secret.is_told_by(piece, bare, &span));
                let source = reading.source(span.clone());
                let is_two_words =
                    || text[source.clone()].contains(&b' ') && !text[source.clone()].contains(&b'\n');
                let is_found = is_found && !(secret.is_word && is_two_words());
                if span.len() >= PIECE_OF_ANYTHING && is_found {
                    covered = covered.max(span.end);
                }
                spans.extend(is_found.then_some(source));
            }
        }
        spans
    }
}

impl Secret {
    /// Whether `piece` of it, which is at `span` of `text`, is more than a likeness.
    fn is_told_by(&self, piece: Range<usize>, text: &[u8], span: &Range<usize>) -> bool {
        let (is_start, is_end) = (piece.start == 0, piece.end == self.bytes.len());
        let is_cut = ["...", "…"].map(str::as_bytes).iter().any(|ellipsis| {
            (is_start && text[span.end..].starts_with(ellipsis))
                || (is_end && text[..span.start].ends_with(ellipsis))
        });
        let piece = &self.bytes[piece];
        let shortest = self.shortest_piece.max(if is_start || is_end { 0 } else { PIECE_IN_THE_MIDDLE });
        let is_ordinary = || {
            let is_compound = !piece.iter().all(u8::is_ascii_alphanumeric);
            is_name(piece) && is_compound && (piece.contains(&b'.') || alternations(piece) == 0)
        };
        piece.len() >= PIECE_OF_ANYTHING
            || (is_cut && piece.len() >= PIECE_AT_ELLIPSIS)
            || (piece.len() >= shortest && !is_ordinary())
    }
}

/// The last bytes that were read, as many as an anchor has.
fn shifted(key: u64, byte: u8) -> u64 {
    (key << 8 | byte as u64) & ((1 << (8 * ANCHOR)) - 1)
}

fn slot(key: u64) -> usize {
    (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - FILTER_BITS)) as usize
}

fn common<'a>(one: impl Iterator<Item = &'a u8>, other: impl Iterator<Item = &'a u8>) -> usize {
    one.zip(other).take_while(|(one, other)| one == other).count()
}
