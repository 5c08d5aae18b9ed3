//! A form whose schema is made at run time.

use serde_json::Value;

use super::normalise::validate;
use super::rule::Schema;
use crate::json::{Json, Tape};
use crate::shape::fault::{Faults, Invalid, Path};
use crate::shape::meter::Meter;

pub(crate) struct SuppliedForm(Schema);

impl SuppliedForm {
    /// The form, or why clients could not show it.
    pub fn new(json: &Value) -> Result<Self, String> {
        let fields = json["properties"].as_object().filter(|_| json["type"] == "object");
        let fields = fields.ok_or("a form's schema needs the type `object` and `properties`")?;
        if let Some((key, _)) = fields.iter().find(|(_, field)| !is_showable(field)) {
            return Err(format!(
                "a form cannot show `{key}`: its `type` must be a string, a number, a boolean or an array of choices"
            ));
        }
        let mut schema = Schema::given(json)?;
        if schema.holds_secret() {
            return Err("the protocol forbids asking for a secret in a form".into());
        }
        schema.flatten()?;
        Ok(Self(schema))
    }

    pub fn validate<'a>(&self, json: Json<'a>) -> Result<Tape<'a>, Invalid> {
        let mut valid = Tape::default();
        let mut faults = Faults::default();
        let mut meter = Meter::new(json, None);
        validate(&self.0, json, &Path::ROOT, false, (&mut valid, &mut faults, &mut meter));
        match meter.excess() {
            Some(_) => Err(Invalid::Busy),
            None if faults.is_empty() => Ok(valid),
            None => Err(Invalid::Faults(faults)),
        }
    }
}

fn is_showable(field: &Value) -> bool {
    let items = &field["items"];
    match field["type"].as_str() {
        Some("string") => {
            let format = field["format"].as_str();
            matches!(format, None | Some("email" | "uri" | "date" | "date-time"))
        }
        Some("number" | "integer" | "boolean") => true,
        Some("array") => {
            (items["type"] == "string" && items["enum"].is_array()) || items["anyOf"].is_array()
        }
        _ => false,
    }
}
