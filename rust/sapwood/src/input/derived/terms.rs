//! Splits a text into the terms that are scored: words, pairs of words and pieces of words.

use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

/// Pieces have so many characters, counting the marks at a word's ends.
const PIECE_LENGTH: usize = 4;
/// Words after so many add nothing, so that one huge cell takes no longer than a page.
const MAX_WORDS: usize = 2000;

/// Calls `visit` for each term, with repeats. A piece begins with `#`, which no word can.
///
/// Words are Unicode's. In a script without spaces each character is one, so pairs find its words.
pub(super) fn for_each_term(text: &str, with_pieces: bool, mut visit: impl FnMut(&str)) {
    let text = if text.is_ascii() {
        text.to_ascii_lowercase()
    } else {
        text.nfkc().collect::<String>().to_lowercase()
    };
    let (mut term, mut marked) = (String::new(), Vec::new());
    let mut previous = None;
    for word in text.unicode_words().take(MAX_WORDS) {
        visit(word);
        if let Some(previous) = previous.replace(word) {
            term.clear();
            term.extend([previous, " ", word]);
            visit(&term);
        }
        if with_pieces {
            marked.clear();
            marked.extend(['<'].into_iter().chain(word.chars()).chain(['>']));
            for piece in marked.windows(PIECE_LENGTH).take(MAX_WORDS) {
                term.clear();
                term.extend(['#'].iter().chain(piece));
                visit(&term);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    fn terms(text: &str, with_pieces: bool) -> Vec<String> {
        let mut terms = Vec::new();
        super::for_each_term(text, with_pieces, |term| terms.push(term.to_owned()));
        terms
    }

    #[test]
    fn any_script_is_split_and_folded() {
        assert_eq!(terms("Don't, ÉCOLE!", false), ["don't", "école", "don't école"]);
        assert_eq!(terms("E\u{301}cole", false), ["école"]);
        assert_eq!(terms("很好", false), ["很", "好", "很 好"]);
        assert_eq!(terms("Oak", true), ["oak", "#<oak", "#oak>"]);
    }
}
