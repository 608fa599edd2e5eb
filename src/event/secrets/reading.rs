//! The ways in which a text can be read, each with the way back to the place that it was read from.

use std::ops::Range;

/// A wrapped encoding has lines of at least this length, after which the last one may be short.
const SHORTEST_WRAPPED: usize = 16;

#[derive(Default)]
pub struct Reading {
    pub bytes: Vec<u8>,
    parts: Vec<Part>,
}

/// The bytes from `first` up to the next part.
struct Part {
    first: usize,
    source: Range<usize>,
    is_copy: bool,
}

struct Alphabet {
    digits: [u8; 256],
    bits: u32,
    /// How many digits make whole bytes. A secret may begin at any of them.
    group: usize,
}

const NO_DIGIT: u8 = u8::MAX;

static BASE64: Alphabet = Alphabet::new(
    [
        b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/",
        b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_",
    ],
    4,
);
static HEX: Alphabet = Alphabet::new([b"0123456789abcdef", b"0123456789ABCDEF"], 2);

/// What folding, indenting, quoting, a diff's or a log's margin and a form's `+` add or take away.
pub fn is_layout(byte: u8) -> bool {
    matches!(byte, 0..=b' ' | b'"' | b'\'' | b'\\' | b'+' | b'|')
}

impl Reading {
    pub fn without_layout(text: &[u8]) -> Self {
        let mut reading = Self::default();
        runs(text, |byte| !is_layout(byte)).into_iter().for_each(|run| reading.copy(text, run));
        reading
    }

    /// Each reading that takes one encoding off.
    pub fn decodings(text: &[u8]) -> impl Iterator<Item = Self> {
        Self::unescaped(text).into_iter().chain(BASE64.readings(text)).chain(HEX.readings(text))
    }

    /// Without the escapes of URLs, JSON, YAML, HTML and programs' string literals, if it has any.
    pub fn unescaped(text: &[u8]) -> Option<Self> {
        let (mut reading, mut copied, mut at) = (Self::default(), 0, 0);
        while at < text.len() {
            if matches!(text[at], b'%' | b'\\' | b'&')
                && let Some((meaning, length)) = escape(&text[at..])
            {
                reading.copy(text, copied..at);
                reading.begin(at..at + length, false);
                reading.bytes.extend(meaning);
                at += length;
                copied = at;
            } else {
                at += 1;
            }
        }
        (copied > 0).then(|| {
            reading.copy(text, copied..text.len());
            reading
        })
    }

    /// Where a span of `bytes` that is not empty was read from.
    pub fn source(&self, span: Range<usize>) -> Range<usize> {
        let source = |at: usize| {
            let part = &self.parts[self.parts.partition_point(|part| part.first <= at) - 1];
            let copied = part.source.start + at - part.first;
            if part.is_copy { copied..copied + 1 } else { part.source.clone() }
        };
        source(span.start).start..source(span.end - 1).end
    }

    fn begin(&mut self, source: Range<usize>, is_copy: bool) {
        self.parts.push(Part { first: self.bytes.len(), source, is_copy });
    }

    fn copy(&mut self, text: &[u8], source: Range<usize>) {
        self.begin(source.clone(), true);
        self.bytes.extend_from_slice(&text[source]);
    }
}

impl Alphabet {
    const fn new(spellings: [&[u8]; 2], group: usize) -> Self {
        let (mut digits, mut digit) = ([NO_DIGIT; 256], 0usize);
        while digit < spellings[0].len() {
            digits[spellings[0][digit] as usize] = digit as u8;
            digits[spellings[1][digit] as usize] = digit as u8;
            digit += 1;
        }
        Self { digits, bits: digit.ilog2(), group }
    }

    /// All words that could encode a secret are read as one, which also joins wrapped lines.
    fn readings(&self, text: &[u8]) -> impl Iterator<Item = Reading> {
        let shortest = super::SHORTEST_SECRET * 8 / self.bits as usize;
        let mut words = runs(text, |byte| self.digits[byte as usize] != NO_DIGIT);
        let mut before = 0;
        words.retain(|word| {
            let follows_a_line = std::mem::replace(&mut before, word.len()) >= SHORTEST_WRAPPED;
            follows_a_line || word.len() >= shortest
        });
        (0..if words.is_empty() { 0 } else { self.group })
            .map(move |skipped| self.read(text, &words, skipped))
    }

    fn read(&self, text: &[u8], words: &[Range<usize>], mut skipped: usize) -> Reading {
        let (mut reading, mut pending, mut bits) = (Reading::default(), 0u32, 0);
        for word in words {
            let padding = text[word.end..].iter().take(2).take_while(|byte| **byte == b'=').count();
            reading.begin(word.start..word.end + padding, false);
            let mut at = word.start + std::mem::take(&mut skipped);
            while at < word.end {
                pending = pending << self.bits | self.digits[text[at] as usize] as u32;
                bits += self.bits;
                if bits >= 8 {
                    bits -= 8;
                    reading.bytes.push((pending >> bits) as u8);
                }
                at += 1;
            }
        }
        reading
    }
}

fn runs(text: &[u8], is_member: impl Fn(u8) -> bool) -> Vec<Range<usize>> {
    let (mut runs, mut at) = (Vec::new(), 0);
    while at < text.len() {
        let start = at;
        while at < text.len() && is_member(text[at]) {
            at += 1;
        }
        if at > start {
            runs.push(start..at);
        }
        at += 1;
    }
    runs
}

/// What the escape at the start of `text` stands for, and its length.
fn escape(text: &[u8]) -> Option<(Vec<u8>, usize)> {
    let number = |digits: Range<usize>, radix: u32| {
        u32::from_str_radix(str::from_utf8(text.get(digits)?).ok()?, radix).ok()
    };
    let byte = |digits: Range<usize>| Some((vec![number(digits.clone(), 16)? as u8], digits.end));
    let character = |code: u32, length: usize| Some((char::from_u32(code)?.to_string().into_bytes(), length));
    let closed_by = |closer: u8, first: usize, radix: u32| {
        let end = text.iter().take(12).position(|byte| *byte == closer)?;
        character(number(first..end, radix)?, end + 1)
    };
    match text {
        [b'%', ..] => byte(1..3),
        [b'\\', b'x', ..] => byte(2..4),
        [b'\\', b'\\', ..] => Some((vec![b'\\'], 2)),
        [b'\\', b'n' | b'r' | b't' | b'b' | b'f', ..] => Some((vec![b'\n'], 2)),
        [b'\\', b'U', ..] => character(number(2..10, 16)?, 10),
        [b'\\', b'u', b'{', ..] => closed_by(b'}', 3, 16),
        [b'\\', b'u', ..] => character(number(2..6, 16)?, 6).or_else(|| {
            let pair = [number(2..6, 16)? as u16, number(8..12, 16)? as u16];
            character(char::decode_utf16(pair).next()?.ok()?.into(), 12)
        }),
        [b'&', b'#', b'x' | b'X', ..] => closed_by(b';', 3, 16),
        [b'&', b'#', ..] => closed_by(b';', 2, 10),
        [b'&', ..] => [("&amp;", b'&'), ("&lt;", b'<'), ("&gt;", b'>'), ("&quot;", b'"'), ("&apos;", b'\'')]
            .into_iter()
            .find(|(entity, _)| text.starts_with(entity.as_bytes()))
            .map(|(entity, meaning)| (vec![meaning], entity.len())),
        _ => None,
    }
}
