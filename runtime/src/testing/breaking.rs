//! Sorts the differences between two tool lists by whether they break a caller of the older one.

use std::fmt;

use serde_json::Value;

use crate::tool::catalog::Catalog;

#[derive(Default)]
pub(super) struct Changes {
    breaking: Vec<String>,
    harmless: Vec<String>,
    /// The aliases of the tool being compared, each with the key that it stands for.
    aliases: Vec<(&'static str, &'static str)>,
}

impl Changes {
    pub fn between(old: &[Value], new: &[Value], catalog: &Catalog) -> Self {
        let mut changes = Self::default();
        let named = |list: &[Value], tool: &Value| {
            list.iter().find(|other| other["name"] == tool["name"]).cloned()
        };
        for tool in old {
            let name = tool["name"].as_str().unwrap_or_default();
            match named(new, tool).zip(catalog.tool(name)) {
                None => changes.breaking.push(format!("{name}: the tool was removed")),
                Some((now, entry)) => {
                    changes.aliases.clear();
                    let Ok(()) =
                        entry.input.try_for_each_field::<std::convert::Infallible>(&mut |field| {
                            changes
                                .aliases
                                .extend(field.aliases.iter().map(|alias| (*alias, field.key)));
                            Ok(())
                        });
                    changes.tool(name, tool, &now);
                }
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
        for (sign, keywords) in [
            (1.0, ["minimum", "minLength", "minItems", "minProperties"]),
            (-1.0, ["maximum", "maxLength", "maxItems", "maxProperties"]),
        ] {
            let strictness =
                |limit: &Value| limit.as_f64().map_or(f64::NEG_INFINITY, |limit| sign * limit);
            for keyword in keywords
                .into_iter()
                .filter(|keyword| strictness(&new[keyword]) > strictness(&old[keyword]))
            {
                broke(format!("{keyword} was tightened to {}", new[keyword]));
            }
        }
        for keyword in ["pattern", "format", "uniqueItems", "not", "propertyNames", "x-mcp-header"]
        {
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
            let renamed =
                self.aliases.iter().filter(|(alias, _)| alias == key).map(|(_, key)| *key);
            let Some(now) = [key.as_str()]
                .into_iter()
                .chain(renamed)
                .find(|key| !new["properties"][key].is_null())
            else {
                self.breaking.push(format!("{at}.{key}: the key was removed"));
                continue;
            };
            if members(&old["required"]).contains(&key.as_str().into()) {
                still_required.push(Value::from(now));
            }
            self.input(&format!("{at}.{key}"), schema, &new["properties"][now]);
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
                let mut attempt = Self { aliases: self.aliases.clone(), ..Self::default() };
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
        let (before, now) = (members(&old["anyOf"]), members(&new["anyOf"]));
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
