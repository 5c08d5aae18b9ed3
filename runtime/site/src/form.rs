//! The form that inquiries are checked against.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

/// A site's contact form.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct InquiryForm {
    /// The name that its inquiries are filed under.
    pub name: String,
    /// What it is for, which is added to the tool's description.
    pub description: Option<String>,
    /// Whether agents may send it. Without this there is no `send_inquiry`.
    pub agent_inquiries: bool,
    /// What it asks for.
    pub fields: Vec<FormField>,
}

/// One field of a form, and one argument of `send_inquiry`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FormField {
    /// The argument's name: 1 to 64 of `A-Z`, `a-z`, `0-9`, `_`, `.` and `-`.
    pub name: String,
    /// What to put there.
    pub description: Option<String>,
    /// What it takes.
    #[serde(default, rename = "type")]
    pub kind: FieldKind,
    /// Whether it must be filled in. A required checkbox must be true.
    #[serde(default)]
    pub required: bool,
    /// The most characters. Default: 200, or 4,000 for a textarea.
    pub max_length: Option<u32>,
    /// The choices of a select.
    #[serde(default)]
    pub options: Vec<String>,
}

/// What a field takes, named as in HTML.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum FieldKind {
    /// A short text.
    #[default]
    Text,
    /// A long text.
    Textarea,
    /// An email address.
    Email,
    /// A phone number.
    Tel,
    /// An absolute URL.
    Url,
    /// A date like `2030-01-31`.
    Date,
    /// A number.
    Number,
    /// True or false.
    Checkbox,
    /// One of the field's `options`.
    Select,
}

impl InquiryForm {
    /// The first mistake, with the index of its field if it is in one.
    pub(super) fn check(&self) -> Result<(), (Option<usize>, String)> {
        let whole = |cause: &str| Err((None, cause.into()));
        if self.name.trim().is_empty() {
            return whole("the form's name is blank");
        }
        if self.description.as_ref().is_some_and(|text| text.chars().count() > 1500) {
            return whole(
                "the form's description is over 1,500 characters, and hosts would cut it",
            );
        }
        if self.agent_inquiries && !self.fields.iter().any(|field| field.required) {
            return whole(
                "an inquiry could be empty; give the form a field with `required = true`",
            );
        }
        self.fields.iter().enumerate().try_for_each(|(index, field)| {
            let mistake = field.mistake(&self.fields[..index]);
            mistake.map_or(Ok(()), |why| {
                Err((Some(index), format!("the field `{}` {why}", field.name)))
            })
        })
    }

    pub(super) fn schema(&self) -> Value {
        let properties: Map<_, _> =
            self.fields.iter().map(|field| (field.name.clone(), field.schema())).collect();
        let required = self.fields.iter().filter(|field| field.required).map(|field| &field.name);
        json!({ "type": "object", "properties": properties, "required": required.collect::<Vec<_>>() })
    }
}

impl FormField {
    fn mistake(&self, earlier: &[Self]) -> Option<&'static str> {
        let is_key = (1..=64).contains(&self.name.len())
            && self.name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c));
        let is_select = self.kind == FieldKind::Select;
        let options = &self.options;
        let repeats = (1..options.len()).any(|at| options[..at].contains(&options[at]));
        let mistakes = [
            (!is_key, "needs a name of 1 to 64 of the characters A-Z, a-z, 0-9, `_`, `.` and `-`"),
            (self.name == "person_confirmed", "has the name of the tool's own argument"),
            (earlier.iter().any(|field| field.name == self.name), "is there twice"),
            (is_select && options.is_empty(), "is a select, so it needs `options`"),
            (!is_select && !options.is_empty(), "has `options`, so it needs `type = \"select\"`"),
            (repeats, "has an option twice"),
            (self.max_length == Some(0), "has a `max_length` of 0, which nothing fits"),
        ];
        mistakes.into_iter().find_map(|(made, mistake)| made.then_some(mistake))
    }

    fn schema(&self) -> Value {
        let text =
            |usual| json!({ "type": "string", "maxLength": self.max_length.unwrap_or(usual) });
        let narrowed = |keyword: &str, value: &str| {
            let mut schema = text(254);
            schema[keyword] = value.into();
            schema
        };
        let mut schema = match self.kind {
            FieldKind::Text => text(200),
            FieldKind::Textarea => text(4000),
            FieldKind::Email => narrowed("format", "email"),
            FieldKind::Url => narrowed("format", "uri"),
            FieldKind::Tel => narrowed("pattern", r"^[+(]*\d[\d ()./x-]{3,}$"),
            FieldKind::Date => json!({ "type": "string", "format": "date" }),
            FieldKind::Number => json!({ "type": "number" }),
            FieldKind::Checkbox => json!({ "type": "boolean" }),
            FieldKind::Select => json!({ "type": "string", "enum": self.options }),
        };
        let unexplained = || format!("The form's {} field.", self.name);
        schema["description"] = self.description.clone().unwrap_or_else(unexplained).into();
        schema
    }
}
