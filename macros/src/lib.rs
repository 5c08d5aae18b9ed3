//! The procedural macros of toolcast. Depend on `toolcast`, which re-exports them.
//!
//! Each macro parses, checks what syntax alone can tell, and emits constant data. What depends on
//! types is checked by const functions of the runtime, in calls that are spanned at the user's tokens.

mod block;
mod docs;
mod function;
mod info;
mod input;
mod list;
mod owner;
mod role;
mod rules;
mod tokens;

use proc_macro::TokenStream;

use crate::role::Role;

/// Makes a function a tool. Its name is the tool's, its doc comment the description, and each
/// parameter that is not context is an argument.
///
/// | Option | Meaning |
/// |---|---|
/// | `name = "…"`, `title = "…"`, `description = EXPR` | Override what is derived. |
/// | `read_only`, `additive`, `idempotent`, `closed_world`, `untrusted_content` | Hints. An unstated one is the cautious value. |
/// | `consequential`, `summary = function` | Runs only once the person has confirmed a summary. |
/// | `remote_only`, `in_page_only` | Chooses a surface. |
/// | `signed_in`, `scopes("…")`, `guard = function` | Chooses who may list and call it. |
/// | `budget = N` | The most characters in a result. |
/// | `rate_limit(calls = N, seconds = N)` | Its own limit for each caller. |
/// | `cache = SECONDS` | Makes its plain GET route cacheable. |
/// | `deadline = SECONDS` | How long a call may take, in the place of the server's. |
/// | `icon = EXPR`, `meta = EXPR` | A URL or an `Icon`, and a JSON object for its `_meta`. |
///
/// A parameter takes the rules of [`ToolInput`](derive@ToolInput) in `#[mcp(…)]`, and also
/// `rename = "…"`, `alias = "…"`, `flatten`, `schemars`, `tolerant` and `values = function`. With
/// `context` it is filled from the caller.
///
/// The function stays as it is. Beside it, `function::TOOL` is its `Definition`.
#[proc_macro_attribute]
pub fn mcp_tool(options: TokenStream, item: TokenStream) -> TokenStream {
    function::expand(Role::Tool, options.into(), item.into()).into()
}

/// Makes tools, prompts and resources of the marked methods of an `impl` block.
///
/// `Type::tools()`, `Type::prompts()` and `Type::resources()` list those that there are. A further
/// block for the same type names its own, as in `#[mcp_tools(tools = admin_tools)]`. `&self` is the
/// server's state of that type. An option such as `guard = Self::is_open` can name a method.
#[proc_macro_attribute]
pub fn mcp_tools(options: TokenStream, item: TokenStream) -> TokenStream {
    block::expand(options.into(), item.into()).into()
}

/// Makes a function a prompt, which returns text or `Message`s.
///
/// It takes `name`, `title`, `description`, `signed_in`, `scopes`, `guard`, `rate_limit`,
/// `deadline`, `icon` and `meta` as [`macro@mcp_tool`] does. A parameter also takes `#[mcp(complete = function)]`.
#[proc_macro_attribute]
pub fn mcp_prompt(options: TokenStream, item: TokenStream) -> TokenStream {
    function::expand(Role::Prompt, options.into(), item.into()).into()
}

/// Makes a function the resource at `uri = "…"`. It returns text, bytes or a `Serialize` value.
///
/// Each `{variable}` in the URI takes one path segment and `{+variable}` several, and fills the
/// parameter of that name. It takes `mime_type = "…"`, `cache = SECONDS`, `list = function` and
/// the options of [`macro@mcp_prompt`].
#[proc_macro_attribute]
pub fn mcp_resource(options: TokenStream, item: TokenStream) -> TokenStream {
    function::expand(Role::Resource, options.into(), item.into()).into()
}

/// Lets a type be a tool's argument. Derive `serde::Deserialize` too, whose attributes it follows.
///
/// | In `#[mcp(…)]` | Meaning |
/// |---|---|
/// | `range(min = …, max = …)` | Limits a number. |
/// | `length(min = …, max = …)` | Limits the characters of a string, or the size of a list or map. |
/// | `pattern = "…"`, `email`, `url` | Limits a string's form. |
/// | `trim` | Removes white space from a string's ends first. |
/// | `unique` | Refuses a list with duplicates. |
/// | `each(…)` | Applies rules to a list's items or a map's values. |
/// | `default = LITERAL` | Fills in a value that is left out. |
/// | `secret` | Never echoes the value. |
/// | `check = function` | Runs your own `fn(&T) -> Result<(), impl Display>`, also on a whole type. |
/// | `header = "Name"` | Mirrors the value in an `Mcp-Param-Name` header. |
/// | `description = "…"` | Stands in for the doc comment. |
/// | `wire = Type` | States what a `with` or `deserialize_with` field reads. |
/// | `recursive = Type` | Breaks a cycle that leads through that other type. |
/// | `form` | On a struct: lets `Ask` put it to the person. |
#[proc_macro_derive(ToolInput, attributes(mcp, serde))]
pub fn derive_tool_input(item: TokenStream) -> TokenStream {
    input::expand(&syn::parse_macro_input!(item)).into()
}

/// Lists tools, in the order that clients see them: `tools![search, orders::submit]`.
#[proc_macro]
pub fn tools(paths: TokenStream) -> TokenStream {
    list::expand(Role::Tool, paths.into()).into()
}

/// Lists prompts, as [`tools!`] lists tools.
#[proc_macro]
pub fn prompts(paths: TokenStream) -> TokenStream {
    list::expand(Role::Prompt, paths.into()).into()
}

/// Lists resources, as [`tools!`] lists tools.
#[proc_macro]
pub fn resources(paths: TokenStream) -> TokenStream {
    list::expand(Role::Resource, paths.into()).into()
}

/// Names a server: `server_info!(name = "com.example/shop", description = "A small shop.")`.
///
/// It also takes `version` (by default the crate's), `title`, `instructions` and `website_url`.
/// What the server card would refuse does not compile.
#[proc_macro]
pub fn server_info(options: TokenStream) -> TokenStream {
    info::expand(options.into()).into()
}
