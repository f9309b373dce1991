//! Tells a prompt that the server cut. Such a server says nothing of it, but counts only what it kept.

use scoreproof_ledger::event::Usage;

use super::{Block, Conversation, Turn};

/// Common tokenizers take four to five bytes of prose for a token, and fewer of anything else.
const MOST_BYTES_PER_TOKEN: usize = 5;
/// No model's context is this small, so a lower count only shows that the server does not count.
const LEAST_CONTEXT_TOKENS: u64 = 256;

pub(super) fn least_tokens(conversation: &Conversation) -> u64 {
    let mut texts = vec![&conversation.system];
    for block in &conversation.opening {
        texts.extend(if let Block::Text(text) = block { Some(text) } else { None });
    }
    for turn in &conversation.turns {
        if let Turn::ToolResults(results) = turn {
            texts.extend(results.iter().map(|(_, text)| text));
        }
    }
    let bytes: usize = texts.iter().map(|text| text.len()).sum();
    let pieces: usize = texts.iter().map(|text| pieces(text.as_bytes())).sum();
    pieces.min(bytes / MOST_BYTES_PER_TOKEN) as u64
}

/// Words, and runs of punctuation. However long one is, no token reaches from it into the next.
fn pieces(text: &[u8]) -> usize {
    let class = |byte: &u8| (byte.is_ascii_whitespace(), byte.is_ascii_punctuation());
    let runs = text.chunk_by(|one, other| class(one) == class(other));
    // One mark may join the word after it.
    runs.filter(|run| matches!((class(&run[0]), run.len()), ((false, false), _) | ((false, true), 2..)))
        .count()
}

pub(super) fn cut(least_tokens: Option<u64>, usage: Option<Usage>) -> Option<String> {
    let (least, counted) = (least_tokens?, usage?.input_tokens);
    let reason = || format!("the server read {counted} tokens of a prompt that has at least {least}");
    (LEAST_CONTEXT_TOKENS..least).contains(&counted).then(reason)
}
