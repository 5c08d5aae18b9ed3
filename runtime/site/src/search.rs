//! A small ranked search that ignores case and accents.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::content::{Article, SearchHit};
use super::markdown;
use super::text::clip;

/// A word in a title counts as much as this many in the text.
const TITLE_WEIGHT: f64 = 4.0;
const EXCERPT_CHARS: usize = 160;

#[derive(Clone, Debug)]
pub(super) struct Index<T>(Vec<Entry<T>>);

#[derive(Clone, Debug)]
struct Entry<T> {
    title: String,
    text: String,
    item: T,
}

impl<T> Index<T> {
    /// `read` gives an item's title and text.
    pub fn new(items: impl IntoIterator<Item = T>, read: impl Fn(&T) -> (&str, &str)) -> Self {
        let entry = |item| {
            let (title, text) = read(&item);
            Entry { title: fold(title), text: fold(text), item }
        };
        Self(items.into_iter().map(entry).collect())
    }

    /// The items with any of the query's words, the best first. Without words, all in order.
    pub fn find(&self, query: &str) -> Vec<&T> {
        let terms = terms(query);
        let mut scored: Vec<_> = self.0.iter().map(|entry| (0.0, &entry.item)).collect();
        for term in &terms {
            let weigh = |entry: &Entry<T>| {
                TITLE_WEIGHT * real(count(&entry.title, term)) + real(count(&entry.text, term))
            };
            let weights: Vec<_> = self.0.iter().map(weigh).collect();
            // As in BM25: a rare word counts for more, and repeating one adds less and less.
            let holders = real(weights.iter().filter(|weight| **weight > 0.0).count());
            let rarity = (1.0 + (real(self.0.len()) - holders + 0.5) / (holders + 0.5)).ln();
            for ((score, _), weight) in scored.iter_mut().zip(weights) {
                *score += rarity * weight / (weight + 1.2);
            }
        }
        scored.retain(|(score, _)| *score > 0.0 || query.trim().is_empty());
        scored.sort_by(|(a, _), (b, _)| b.total_cmp(a));
        scored.into_iter().map(|(_, item)| item).collect()
    }
}

impl Index<SearchHit> {
    /// Each entry's excerpt holds the page's whole text, from which [`Self::hits`] chooses.
    pub fn of_pages(pages: &[Article]) -> Self {
        let whole = |page: &Article| SearchHit {
            path: page.path.clone(),
            title: page.title.clone(),
            excerpt: markdown::plain(&page.text),
        };
        Self::new(pages.iter().map(whole), |page| (&page.title, &page.excerpt))
    }

    pub fn hits(&self, query: &str) -> Vec<SearchHit> {
        let terms = terms(query);
        let hit = |page: &SearchHit| SearchHit {
            path: page.path.clone(),
            title: page.title.clone(),
            excerpt: excerpt(page, &terms),
        };
        self.find(query).into_iter().map(hit).collect()
    }
}

/// The text from the first sentence with the most of the terms on.
fn excerpt(page: &SearchHit, terms: &[String]) -> String {
    let text = page.excerpt.strip_prefix(&format!("{}\n", page.title)).unwrap_or(&page.excerpt);
    let mut start = 0;
    let mut best = (0, 0);
    for sentence in text.split_inclusive('\n').flat_map(|line| line.split_inclusive(". ")) {
        if best.0 == terms.len() {
            break;
        }
        let folded = fold(sentence);
        let found = terms.iter().filter(|term| count(&folded, term) > 0).count();
        if found > best.0 {
            best = (found, start);
        }
        start += sentence.len();
    }
    clip(&text[best.1..], EXCERPT_CHARS)
}

fn fold(text: &str) -> String {
    text.nfkd().filter(|c| !is_combining_mark(*c)).flat_map(char::to_lowercase).collect()
}

/// The query's words, without an English plural's `s`.
fn terms(query: &str) -> Vec<String> {
    let folded = fold(query);
    let words = folded.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let stem = |word: &str| word.strip_suffix('s').filter(|s| s.len() > 2).unwrap_or(word).into();
    let mut terms: Vec<String> = words.map(stem).collect();
    terms.sort();
    terms.dedup();
    terms
}

/// How many words begin with the term. Scripts without spaces match anywhere.
fn count(text: &str, term: &str) -> usize {
    let begins_word = |at: usize| !text[..at].ends_with(|c: char| c.is_ascii_alphanumeric());
    text.match_indices(term).filter(|(at, _)| !term.is_ascii() || begins_word(*at)).count()
}

fn real(count: usize) -> f64 {
    u32::try_from(count).unwrap_or(u32::MAX).into()
}
