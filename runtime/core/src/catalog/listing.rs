//! An entry as it stands in a list.

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::descriptor::Descriptor;
use crate::json::{present, put};
use crate::shape::Argument;
use crate::tool::role::Kind;
use crate::tool::{Spec, output_schema};

#[derive(Serialize)]
struct Listed<'a> {
    name: &'a str,
    title: &'a str,
    description: &'a str,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

pub(super) fn render(descriptor: &Descriptor) -> Vec<u8> {
    let spec = &descriptor.spec;
    let rest = match descriptor.kind {
        Kind::Tool => {
            let returned = (spec.output_schema)();
            let output_schema =
                returned.map(|schema| output_schema::published(schema, spec.hints.consequential));
            json!({ "annotations": annotations(spec), "outputSchema": output_schema })
        }
        Kind::Prompt => {
            json!({ "arguments": descriptor.arguments.iter().map(prompt_argument).collect::<Value>() })
        }
        Kind::Resource if is_template(descriptor) => {
            json!({ "uriTemplate": spec.uri, "mimeType": spec.mime_type })
        }
        Kind::Resource => json!({ "uri": spec.uri, "mimeType": spec.mime_type }),
    };
    let Spec { name, title, description, .. } = spec;
    let mut out = Vec::new();
    put(&mut out, &Listed { name, title, description, rest: present(rest) });
    if descriptor.kind == Kind::Tool {
        // Spliced in as it is, so that the properties stay in the order of their declaration.
        out.pop();
        out.extend(format!(r#","inputSchema":{}}}"#, descriptor.input.schema).bytes());
    }
    out
}

pub(crate) fn is_template(resource: &Descriptor) -> bool {
    resource.spec.uri.contains('{')
}

fn annotations(Spec { title, hints, .. }: &Spec) -> Value {
    json!({
        "title": title,
        "readOnlyHint": hints.read_only,
        "destructiveHint": hints.destructive,
        "idempotentHint": hints.idempotent,
        "openWorldHint": hints.open_world,
        "untrustedContentHint": hints.untrusted_content,
        "consequentialHint": hints.consequential,
    })
}

fn prompt_argument(
    Argument { key, description, is_required, .. }: &Argument,
) -> Map<String, Value> {
    present(json!({ "name": key, "description": description, "required": is_required }))
}
