//! Sorts the differences between two tool lists by whether they break a caller of the older one.

use std::fmt;

use serde_json::Value;

/// The keywords that are taken to refuse more whenever they are new or different.
const NARROWING: [&str; 17] = [
    "pattern",
    "format",
    "uniqueItems",
    "not",
    "propertyNames",
    "x-mcp-header",
    "multipleOf",
    "oneOf",
    "allOf",
    "if",
    "then",
    "else",
    "contains",
    "patternProperties",
    "dependentRequired",
    "dependentSchemas",
    "unevaluatedProperties",
];

#[derive(Default)]
pub(super) struct Changes {
    breaking: Vec<String>,
    harmless: Vec<String>,
}

impl Changes {
    pub fn between(old: &[Value], new: &[Value]) -> Self {
        let mut changes = Self::default();
        let named = |list: &[Value], tool: &Value| {
            list.iter().find(|other| other["name"] == tool["name"]).cloned()
        };
        for tool in old {
            let name = tool["name"].as_str().unwrap_or_default();
            match named(new, tool) {
                None => changes.breaking.push(format!("{name}: the tool was removed")),
                Some(now) => changes.tool(name, tool, &now),
            }
        }
        for tool in new.iter().filter(|tool| named(old, tool).is_none()) {
            changes
                .harmless
                .push(format!("{}: the tool is new", tool["name"].as_str().unwrap_or_default()));
        }
        if changes.breaking.is_empty() && changes.harmless.is_empty() {
            changes.harmless.push("the order of the tools changed".into());
        }
        changes
    }

    fn tool(&mut self, name: &str, old: &Value, new: &Value) {
        let breaks_before = self.breaking.len();
        self.input(name, &old["inputSchema"], &new["inputSchema"]);
        self.output(&format!("{name} result"), &old["outputSchema"], &new["outputSchema"]);
        if old["annotations"]["consequentialHint"] != new["annotations"]["consequentialHint"] {
            self.breaking.push(format!("{name}: the confirm step was added or removed"));
        }
        if self.breaking.len() == breaks_before {
            let parts = ["title", "description", "annotations", "inputSchema", "outputSchema"];
            let changed = parts.into_iter().filter(|part| old[part] != new[part]);
            self.harmless.extend(changed.map(|part| format!("{name}: its {part} changed")));
        }
    }

    /// Whether everything that the old schema allowed is still allowed.
    fn input(&mut self, at: &str, old: &Value, new: &Value) {
        if old.get("anyOf").is_some() || new.get("anyOf").is_some() {
            return self.alternatives(at, old, new);
        }
        let mut broke = |what: String| self.breaking.push(format!("{at}: {what}"));
        let allowed = |kind: &Value| {
            members(&new["type"])
                .iter()
                .any(|now| now == kind || (kind == "integer" && now == "number"))
        };
        if !members(&old["type"]).iter().all(allowed) {
            return broke(format!("the type changed from {} to {}", old["type"], new["type"]));
        }
        for keyword in tighter(new, old) {
            broke(format!("{keyword} was tightened to {}", new[keyword]));
        }
        for keyword in NARROWING {
            if !new[keyword].is_null() && new[keyword] != old[keyword] {
                broke(format!("{keyword} is now {}", new[keyword]));
            }
        }
        if !old["default"].is_null() && new["default"] != old["default"] {
            broke(format!("the default is no longer {}", old["default"]));
        }
        match (old["enum"].as_array(), new["enum"].as_array()) {
            (None, Some(_)) => broke(format!("only {} are allowed now", new["enum"])),
            (Some(before), Some(now)) => {
                before
                    .iter()
                    .filter(|value| !now.contains(value))
                    .for_each(|value| broke(format!("the value {value} was removed")));
            }
            _ => {}
        }
        if old["additionalProperties"].is_object() && new["additionalProperties"] == false {
            broke("other keys are no longer allowed".into());
        }
        self.keys(at, old, new);
        for (keyword, step) in [("items", "[]"), ("additionalProperties", ".*")] {
            if old[keyword].is_object() && new[keyword].is_object() {
                self.input(&format!("{at}{step}"), &old[keyword], &new[keyword]);
            }
        }
        for (name, definition) in
            entries(&old["$defs"]).filter(|(name, _)| !new["$defs"][name].is_null())
        {
            self.input(&format!("{at} ({name})"), definition, &new["$defs"][name]);
        }
    }

    fn keys(&mut self, at: &str, old: &Value, new: &Value) {
        let mut still_required = Vec::new();
        for (key, schema) in entries(&old["properties"]) {
            let answering = |name: &Value| {
                entries(&new["properties"])
                    .find(|(key, now)| name == *key || members(&now["x-aliases"]).contains(name))
            };
            for alias in
                members(&schema["x-aliases"]).iter().filter(|alias| answering(alias).is_none())
            {
                self.breaking.push(format!("{at}.{key}: the alias {alias} was removed"));
            }
            let Some((renamed, now)) = answering(&key.as_str().into()) else {
                self.breaking.push(format!("{at}.{key}: the key was removed"));
                continue;
            };
            if members(&old["required"]).contains(&key.as_str().into()) {
                still_required.push(Value::from(renamed.as_str()));
            }
            self.input(&format!("{at}.{key}"), schema, now);
        }
        for key in members(&new["required"]).iter().filter(|key| !still_required.contains(key)) {
            self.breaking.push(format!(
                "{at}.{}: the key is now required",
                key.as_str().unwrap_or_default()
            ));
        }
    }

    /// Each old alternative must fit within a new one. If it does not, the closest says why.
    fn alternatives(&mut self, at: &str, old: &Value, new: &Value) {
        let options = |schema: &'_ Value| members(schema.get("anyOf").unwrap_or(schema)).to_vec();
        for before in options(old) {
            let attempts = options(new).into_iter().map(|now| {
                let mut attempt = Self::default();
                attempt.input(at, &before, &now);
                attempt.breaking
            });
            let closest = attempts.min_by_key(Vec::len).unwrap_or_default();
            self.breaking.extend(closest);
        }
    }

    /// Clients check results against the schema that they cached.
    fn output(&mut self, at: &str, old: &Value, new: &Value) {
        let widened = |keyword: &str| {
            !old[keyword].is_null()
                && (new[keyword].is_null()
                    || members(&new[keyword])
                        .iter()
                        .any(|now| !members(&old[keyword]).contains(now)))
        };
        if let Some(keyword) = ["type", "enum"].into_iter().find(|keyword| widened(keyword)) {
            return self.breaking.push(format!(
                "{at}: its {keyword} changed from {} to {}",
                old[keyword], new[keyword]
            ));
        }
        self.breaking.extend(
            tighter(old, new)
                .map(|keyword| format!("{at}: its {keyword} of {} no longer holds", old[keyword])),
        );
        for key in
            members(&old["required"]).iter().filter(|key| !members(&new["required"]).contains(key))
        {
            self.breaking.push(format!(
                "{at}.{}: the key is no longer always sent",
                key.as_str().unwrap_or_default()
            ));
        }
        for (key, schema) in
            entries(&old["properties"]).filter(|(key, _)| !new["properties"][key].is_null())
        {
            self.output(&format!("{at}.{key}"), schema, &new["properties"][key]);
        }
        if old["items"].is_object() {
            self.output(&format!("{at}[]"), &old["items"], &new["items"]);
        }
        let before = members(&old["anyOf"]);
        let now = members(&new["anyOf"]);
        if !before.is_empty() && now.len() > before.len() {
            self.breaking.push(format!("{at}: it has a new form"));
        }
        before
            .iter()
            .zip(now)
            .filter(|_| before.len() == now.len())
            .for_each(|(before, now)| self.output(at, before, now));
    }
}

/// The limits that are tighter in one schema than in the other.
fn tighter(one: &Value, other: &Value) -> impl Iterator<Item = &'static str> {
    let limits = [
        "minimum",
        "exclusiveMinimum",
        "minLength",
        "minItems",
        "minProperties",
        "maximum",
        "exclusiveMaximum",
        "maxLength",
        "maxItems",
        "maxProperties",
    ];
    limits.into_iter().filter(|keyword| {
        let sign = if keyword.to_lowercase().contains("min") { 1.0 } else { -1.0 };
        let strictness = |schema: &Value| {
            schema[keyword].as_f64().map_or(f64::NEG_INFINITY, |limit| sign * limit)
        };
        strictness(one) > strictness(other)
    })
}

/// The items of an array, or a lone value as the only one.
fn members(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        lone => std::slice::from_ref(lone),
    }
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

impl fmt::Display for Changes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (heading, lines) in
            [("These break callers:", &self.breaking), ("These are safe:", &self.harmless)]
        {
            if !lines.is_empty() {
                writeln!(f, "{heading}\n- {}", lines.join("\n- "))?;
            }
        }
        Ok(())
    }
}
