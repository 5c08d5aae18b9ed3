//! `init`.

mod existing;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};

use serde_json::{Value, json};

use crate::output::{Exit, Failure, Output};

const MOUNT: &str = "mod agent_tools;

let server = agent_tools::start().await?;
// Before your session layer, so that it covers the tools too.
let app = app.merge(server.router()).layer(server.link_layer());";

#[derive(clap::Args)]
pub struct Arguments {
    /// The project's folder, which need not exist yet.
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// Add a form of this name that agents may send inquiries through.
    #[arg(long, value_name = "NAME")]
    inquiry_form: Option<String>,
    /// Depend on toolcast from this Git repository, and not by version.
    #[arg(long, value_name = "URL")]
    git: Option<String>,
    /// Depend on toolcast from this checkout, and not by version.
    #[arg(long, value_name = "DIR", conflicts_with = "git")]
    path: Option<PathBuf>,
}

pub fn run(given: &Arguments, output: Output) -> Result<Exit, Failure> {
    let folder = &given.folder;
    let found = existing::find(folder);
    if !found.is_empty() {
        let lines: Vec<_> = found.iter().map(|(file, what)| format!("  {file}: {what}")).collect();
        let found: Value =
            found.iter().map(|(file, what)| json!({ "file": file, "what": what })).collect();
        let text = format!(
            "This project already serves agents, so it was left alone:\n{}\n\nTo audit it, run: toolcast check URL",
            lines.join("\n")
        );
        output.print(&json!({ "status": "left_alone", "found": found, "written": [] }), &text);
        return Ok(Exit::Success);
    }

    let dependency = dependency(given)?;
    let is_crate = is_crate(folder)?;
    let mut files =
        vec![("src/agent_tools.rs", include_str!("templates/agent_tools.rs.txt").into())];
    if !is_crate {
        files.push(("src/main.rs", include_str!("templates/main.rs.txt").into()));
        files.push(("Cargo.toml", manifest(folder, &dependency)?));
    }
    let exists = |name: &str| folder.join(name).symlink_metadata().is_ok();
    if let Some((name, _)) = files.iter().find(|(name, _)| exists(name)) {
        let file = folder.join(name);
        return Err(Failure::usage(format!(
            "{} is in the way, so nothing was written",
            file.display()
        )));
    }
    let mut notes = Vec::new();
    let form = given.inquiry_form.as_deref().map(form).transpose()?.unwrap_or_default();
    if exists("site.toml") {
        notes.push("Your site.toml is used as it is.".into());
        notes.extend(
            (!form.is_empty()).then(|| format!("Add the form to it:\n{}", indented(&form))),
        );
    } else {
        files.push(("site.toml", [include_str!("templates/site.toml"), &form].concat()));
        let about = ("site-pages/about.md", include_str!("templates/about.md").into());
        files.extend((!exists("site-pages")).then_some(about));
        notes.push("Put your business into site.toml, and its pages into site-pages/.".into());
    }
    if is_crate || exists(".gitignore") {
        notes.push("Keep .toolcast/ out of version control: it holds people's inquiries.".into());
    } else {
        files.push((".gitignore", "/target\n/.toolcast\n".into()));
    }
    notes.push(if is_crate {
        format!(
            "Add this to [dependencies] in Cargo.toml:\n\n{}\n\nMount the tools in your axum app:\n\n{}\n\nPut server.page_script() into your pages, and server.agent_access() into your llms.txt.",
            indented(&dependency),
            indented(MOUNT),
        )
    } else {
        format!("Then, in {}:\n\n    cargo run\n    toolcast check http://127.0.0.1:3000", folder.display())
    });

    write_all(folder, &files)?;
    let written: Vec<_> = files.iter().map(|(name, _)| *name).collect();
    let status = if is_crate { "added" } else { "created" };
    let mount = is_crate.then_some(MOUNT);
    output.print(
        &json!({ "status": status, "written": written, "dependency": dependency, "mount": mount, "notes": notes }),
        &format!("Wrote {}.\n\n{}", written.join(", "), notes.join("\n\n")),
    );
    Ok(Exit::Success)
}

fn indented(text: &str) -> String {
    text.lines()
        .map(|line| format!("    {line}").trim_end().to_owned())
        .collect::<Vec<_>>()
        .join("\n")
}

/// A TOML string. JSON's escapes are TOML's too, but it leaves DEL as it is.
fn quoted(text: &str) -> String {
    json!(text).to_string().replace('\x7f', r"\u007f")
}

fn form(name: &str) -> Result<String, Failure> {
    if name.trim().is_empty() {
        return Err(Failure::usage("--inquiry-form needs a name, such as contact"));
    }
    Ok(include_str!("templates/form.toml").replace("\"contact\"", &quoted(name)))
}

fn is_crate(folder: &Path) -> Result<bool, Failure> {
    let file = folder.join("Cargo.toml");
    let mistake =
        |cause: &dyn std::fmt::Display| Failure::usage(format!("{}: {cause}", file.display()));
    let text = match fs::read_to_string(&file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(false),
        read => read.map_err(|error| mistake(&error))?,
    };
    let manifest: toml::Table = toml::from_str(&text).map_err(|error| mistake(&error))?;
    if !manifest.contains_key("package") {
        return Err(mistake(
            &"this is a workspace; run init on a member's folder, or on a new one",
        ));
    }
    Ok(true)
}

fn dependency(given: &Arguments) -> Result<String, Failure> {
    let source = match (&given.git, &given.path) {
        (Some(url), _) => format!("git = {}", quoted(url)),
        (_, Some(checkout)) => {
            let is_toolcast = |folder: &PathBuf| {
                let manifest = fs::read_to_string(folder.join("Cargo.toml"));
                manifest.is_ok_and(|text| text.lines().any(|line| line == r#"name = "toolcast""#))
            };
            let found = [checkout.join("runtime"), checkout.clone()].into_iter().find(is_toolcast);
            let found = found.and_then(|folder| path::absolute(folder).ok()).ok_or_else(|| {
                Failure::usage(format!("{} is not a checkout of toolcast", checkout.display()))
            })?;
            format!("path = {}", quoted(&found.to_string_lossy()))
        }
        _ => format!("version = {}", quoted(env!("CARGO_PKG_VERSION"))),
    };
    Ok(format!(r#"toolcast = {{ {source}, features = ["console"] }}"#))
}

fn manifest(folder: &Path, dependency: &str) -> Result<String, Failure> {
    let folder =
        folder.canonicalize().or_else(|_| path::absolute(folder)).map_err(Failure::usage)?;
    let name = folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut name = words.collect::<Vec<_>>().join("-");
    let reserved = ["toolcast", "axum", "tokio", "build", "deps", "examples", "incremental"];
    if !name.starts_with(char::is_alphabetic) || reserved.contains(&name.as_str()) {
        name = format!("site-{name}").trim_end_matches('-').into();
    }
    // Cargo refuses a crate that lies in a workspace and is neither its member nor its own root.
    let is_nested = folder.ancestors().any(|above| above.join("Cargo.toml").exists());
    Ok(format!(
        r#"[package]
name = "{name}"
version = "0.1.0"
edition = "2024"

[dependencies]
axum = "0.8"
tokio = {{ version = "1", features = ["macros", "net", "rt-multi-thread"] }}
{dependency}
tracing-subscriber = {{ version = "0.3", default-features = false, features = ["fmt"] }}
{}"#,
        if is_nested { "\n[workspace]\n" } else { "" }
    ))
}

/// Writes every file or none.
fn write_all(folder: &Path, files: &[(&str, String)]) -> Result<(), Failure> {
    let mut created = Vec::new();
    for (name, text) in files {
        let path = folder.join(name);
        let written = fs::create_dir_all(path.with_file_name("")).and_then(|()| {
            let mut file = File::create_new(&path)?;
            created.push(path.clone());
            file.write_all(text.as_bytes())
        });
        if let Err(error) = written {
            for path in created {
                let _the_first_error_matters = fs::remove_file(path);
            }
            return Err(Failure::usage(format!(
                "{}: {error}; nothing was written",
                path.display()
            )));
        }
    }
    Ok(())
}
