use std::ops::Range;

use regex_automata::meta::Regex;
use regex_syntax::ast::{
    self, AssertionKind, Ast, ClassPerlKind, ClassSetItem, ClassUnicodeKind, GroupKind,
    HexLiteralKind, LiteralKind, SpecialLiteralKind,
};

/// A regular expression in the syntax that ECMA-262 and Rust share, with ECMA-262's meaning.
#[derive(Debug)]
pub struct Pattern(Regex);

impl Pattern {
    /// Compiles `source`, or says what is wrong with it.
    pub fn new(source: &str) -> Result<Self, String> {
        let tree = ast::parse::Parser::new().parse(source).map_err(|error| {
            let part = &source[range(error.span())];
            format!("this pattern is broken at `{part}`: {}", error.kind())
        })?;
        let translated = ast::visit(&tree, Translator { source, out: String::new(), done: 0 })?;
        Regex::new(&translated).map(Self).map_err(|error| match error.syntax_error() {
            Some(regex_syntax::Error::Translate(error)) => {
                format!("this pattern is broken: {}", error.kind())
            }
            _ => "this pattern is too large; use `length` in place of a long repetition".into(),
        })
    }

    /// Whether the pattern matches anywhere in `text`. Takes linear time.
    pub fn is_match(&self, text: &str) -> bool {
        self.0.is_match(text)
    }

    /// The text of each group in the first match.
    pub fn groups<'t>(&self, text: &'t str) -> Option<Vec<&'t str>> {
        let mut captures = self.0.create_captures();
        self.0.captures(text, &mut captures);
        let groups = captures.iter().skip(1).flatten().map(|span| &text[span.range()]);
        captures.is_match().then(|| groups.collect())
    }

    /// The source of a pattern that matches just this text.
    pub fn escape(text: &str) -> String {
        let escaped = |c| SYNTAX.contains(c).then_some('\\').into_iter().chain([c]);
        text.chars().flat_map(escaped).collect()
    }
}

fn range(span: &ast::Span) -> Range<usize> {
    span.start.offset..span.end.offset
}

const SPACE: &str = r"\t-\r \xA0\u1680\u2000-\u200A\u2028\u2029\u202F\u205F\u3000\uFEFF";

/// The general categories, as ECMA-262 spells them. No string holds a surrogate, so `Cs` is left out.
const CATEGORIES: &str = "L LC Lu Ll Lt Lm Lo M Mn Mc Me N Nd Nl No P Pc Pd Ps Pe Pi Pf Po S Sm Sc Sk So \
    Z Zs Zl Zp C Cc Cf Co Cn Letter Uppercase_Letter Lowercase_Letter Mark Number Decimal_Number digit \
    Punctuation Symbol Separator";

/// The characters that ECMA-262's Unicode mode, which validators use, lets a backslash escape.
const SYNTAX: &str = r"^$\.*+?()[]{}|/";

/// Copies the source, respelling what the dialects read differently and refusing what only Rust has.
struct Translator<'a> {
    source: &'a str,
    out: String,
    done: usize,
}

impl Translator<'_> {
    fn respell(&mut self, span: &ast::Span, text: &str) {
        self.out.push_str(&self.source[self.done..span.start.offset]);
        self.out.push_str(text);
        self.done = span.end.offset;
    }

    fn refuse(&self, span: &ast::Span, advice: &str) -> Result<(), String> {
        let part = &self.source[range(span)];
        Err(format!("`{part}` is not syntax that JSON Schema and Rust share; {advice}"))
    }

    fn perl_class(&mut self, class: &ast::ClassPerl) {
        let members = match class.kind {
            ClassPerlKind::Digit => "0-9",
            ClassPerlKind::Word => "0-9A-Za-z_",
            ClassPerlKind::Space => SPACE,
        };
        let not = if class.negated { "^" } else { "" };
        self.respell(&class.span, &format!("[{not}{members}]"));
    }

    fn unicode_class(&mut self, class: &ast::ClassUnicode) -> Result<(), String> {
        let name = match &class.kind {
            ClassUnicodeKind::Named(name) => name,
            _ => "",
        };
        // Rust reads a name loosely, and without `gc=` would take `LC` for another property.
        if !CATEGORIES.split_whitespace().any(|known| known == name) {
            return self.refuse(&class.span, r"name a general category, as in `\p{L}` or `\p{Nd}`");
        }
        let letter = if class.negated { 'P' } else { 'p' };
        self.respell(&class.span, &format!(r"\{letter}{{gc={name}}}"));
        Ok(())
    }

    fn literal(&self, literal: &ast::Literal, in_class: bool) -> Result<(), String> {
        let shared = match &literal.kind {
            LiteralKind::Verbatim => literal.c != ']' && (in_class || literal.c != '}'),
            LiteralKind::Meta | LiteralKind::Superfluous => {
                SYNTAX.contains(literal.c) || (in_class && literal.c == '-')
            }
            LiteralKind::HexFixed(kind) => *kind != HexLiteralKind::UnicodeLong,
            LiteralKind::HexBrace(kind) => *kind == HexLiteralKind::UnicodeShort,
            LiteralKind::Special(kind) => *kind != SpecialLiteralKind::Bell,
            LiteralKind::Octal => false,
        };
        if shared {
            return Ok(());
        }
        let advice = format!("escape the characters `{SYNTAX}` and no others");
        self.refuse(&literal.span, &advice)
    }
}

impl ast::Visitor for Translator<'_> {
    type Output = String;
    type Err = String;

    fn finish(self) -> Result<String, String> {
        Ok(self.out + &self.source[self.done..])
    }

    fn visit_pre(&mut self, node: &Ast) -> Result<(), String> {
        const NO_FLAGS: &str = "patterns take no flags, so write `[Aa]` for either case";
        match node {
            Ast::Dot(span) => self.respell(span, r"[^\n\r\u2028\u2029]"),
            Ast::ClassPerl(class) => self.perl_class(class),
            Ast::ClassUnicode(class) => self.unicode_class(class)?,
            Ast::Literal(literal) => self.literal(literal, false)?,
            Ast::Flags(flags) => self.refuse(&flags.span, NO_FLAGS)?,
            Ast::Assertion(assertion) => match assertion.kind {
                AssertionKind::StartLine | AssertionKind::EndLine => {}
                AssertionKind::WordBoundary => self.respell(&assertion.span, r"(?-u:\b)"),
                AssertionKind::NotWordBoundary => self.respell(&assertion.span, r"(?-u:\B)"),
                _ => self.refuse(&assertion.span, r"use `^`, `$` or `\b`")?,
            },
            Ast::Group(group) => match &group.kind {
                GroupKind::NonCapturing(flags) if !flags.items.is_empty() => {
                    self.refuse(&flags.span, NO_FLAGS)?;
                }
                GroupKind::CaptureName { .. } => self.refuse(&group.span, "use a plain group")?,
                _ => {}
            },
            Ast::Repetition(repetition) => {
                if matches!(*repetition.ast, Ast::Repetition(_) | Ast::Assertion(_)) {
                    self.refuse(&repetition.span, "repeat a character, a class or a group")?;
                }
                if self.source[range(&repetition.op.span)].contains(char::is_whitespace) {
                    self.refuse(&repetition.op.span, "remove the spaces")?;
                }
            }
            Ast::Empty(_) | Ast::ClassBracketed(_) | Ast::Alternation(_) | Ast::Concat(_) => {}
        }
        Ok(())
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), String> {
        match item {
            ClassSetItem::Perl(class) => self.perl_class(class),
            ClassSetItem::Unicode(class) => self.unicode_class(class)?,
            ClassSetItem::Literal(literal) => self.literal(literal, true)?,
            ClassSetItem::Range(range) => {
                self.literal(&range.start, true)?;
                self.literal(&range.end, true)?;
            }
            ClassSetItem::Ascii(_) | ClassSetItem::Bracketed(_) => {
                self.refuse(item.span(), "list the characters in one class")?;
            }
            // Rust reads the leading dashes of `[--a]` as themselves, ECMA-262 as a range.
            ClassSetItem::Union(union) if self.source[range(&union.span)].starts_with("--") => {
                self.refuse(&union.span, r"write a dash as `\-`")?;
            }
            ClassSetItem::Empty(_) | ClassSetItem::Union(_) => {}
        }
        Ok(())
    }

    fn visit_class_set_binary_op_pre(&mut self, op: &ast::ClassSetBinaryOp) -> Result<(), String> {
        self.refuse(&op.span, "list the characters in one class")
    }
}
