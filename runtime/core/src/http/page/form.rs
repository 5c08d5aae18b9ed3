//! The attributes that make a page's own `<form>` a tool.

use std::fmt::{self, Write};

use serde_json::Value;

use crate::shape::fault::did_you_mean;
use crate::tool::{Definition, Surface};

/// WebMCP's declarative attributes for a form that does what a tool does. They are escaped, so
/// put them into a template as raw HTML. The page script leaves the tool's name to the form.
///
/// ```
/// # use toolcast::{FormTool, mcp_tool};
/// /// Search the shop.
/// #[mcp_tool(read_only)]
/// async fn search(
///     /// Words to look for.
///     query: String,
/// ) {}
///
/// let form = FormTool::new(search::TOOL)?.autosubmit()?;
/// assert_eq!(
///     format!("<form {form}><input {}></form>", form.field("query")?),
///     "<form toolname=\"search\" tooldescription=\"Search the shop.\" toolautosubmit>\
///      <input name=\"query\" toolparamdescription=\"Words to look for.\"></form>",
/// );
/// # Ok::<(), toolcast::FormError>(())
/// ```
#[derive(Clone, Debug)]
pub struct FormTool {
    tool: Definition,
    schema: Value,
    autosubmit: bool,
}

/// A form was asked for that does not fit its tool.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FormError(String);

impl FormTool {
    /// The form for a tool, unless that is `remote_only`.
    pub fn new(tool: &Definition) -> Result<Self, FormError> {
        if !tool.spec.access.is_exposed_on(Surface::InPage) {
            return Err(FormError(format!(
                "`{}` is remote_only, so no page may offer it",
                tool.name()
            )));
        }
        let schema = serde_json::from_str(tool.input_schema()).unwrap_or_default();
        Ok(Self { tool: tool.clone(), schema, autosubmit: false })
    }

    /// Lets an agent submit without the person's click. Only a `read_only` tool may.
    pub fn autosubmit(self) -> Result<Self, FormError> {
        if !self.tool.hints().read_only {
            return Err(FormError(format!(
                "`{}` is not read_only, so the person must submit its form",
                self.tool.name()
            )));
        }
        Ok(Self { autosubmit: true, ..self })
    }

    /// `name` and `toolparamdescription`, for the control of one argument.
    pub fn field(&self, name: &str) -> Result<String, FormError> {
        let properties = &self.schema["properties"];
        let Some(property) = properties.get(name) else {
            let names =
                properties.as_object().into_iter().flat_map(|all| all.keys().map(String::as_str));
            let nearest = did_you_mean(name, names);
            return Err(FormError(format!(
                "`{}` has no argument `{name}`{nearest}",
                self.tool.name()
            )));
        };
        Ok(match property["description"].as_str() {
            Some(text) => {
                format!("{} {}", Attribute("name", name), Attribute("toolparamdescription", text))
            }
            None => Attribute("name", name).to_string(),
        })
    }
}

/// Writes the attributes of the `<form>` itself.
impl fmt::Display for FormTool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.tool.name();
        let description = self.tool.description();
        write!(f, "{} {}", Attribute("toolname", name), Attribute("tooldescription", description))?;
        f.write_str(if self.autosubmit { " toolautosubmit" } else { "" })
    }
}

impl fmt::Display for FormError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for FormError {}

/// An HTML attribute whose value stays text.
pub(super) struct Attribute<'a>(pub &'a str, pub &'a str);

impl fmt::Display for Attribute<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}=\"", self.0)?;
        self.1.chars().try_for_each(|character| match character {
            '&' => f.write_str("&amp;"),
            '"' => f.write_str("&quot;"),
            '\'' => f.write_str("&#39;"),
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            plain => f.write_char(plain),
        })?;
        f.write_char('"')
    }
}
