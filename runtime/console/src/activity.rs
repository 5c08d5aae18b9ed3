//! What the records say of a period.

use std::time::SystemTime;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, Params, Row, params};
use serde_json::{Value, json};
use toolcast_core::BoxError;

use super::advice;
use super::records::millis;

/// The bars of the chart.
const BUCKETS: i64 = 60;
/// A tool keeps failing if, of its last `LATEST` calls, half and at least `FEWEST_FAILURES` failed.
const LATEST: i64 = 20;
const FEWEST_FAILURES: i64 = 3;

const TOTALS: &str = "
    SELECT count(*) AS calls, count(code) AS errors, count(DISTINCT agent) AS agents,
           count(*) FILTER (WHERE surface = 'in-page') AS inPage
    FROM calls WHERE at_ms >= ?1";

const TURNED_AWAY: &str = "
    SELECT tool, sum(calls) AS calls FROM turned_away WHERE minute >= ?1 / 60000
    GROUP BY tool ORDER BY calls DESC, tool";

const TIMELINE: &str = "
    SELECT (at_ms - ?1) / ?2 AS bucket, count(code) AS errors,
           count(*) FILTER (WHERE code IS NULL AND surface = 'remote') AS remote,
           count(*) FILTER (WHERE code IS NULL AND surface = 'in-page') AS inPage
    FROM calls WHERE at_ms >= ?1 GROUP BY bucket";

const TOOLS: &str = "
    SELECT tool, count(*) AS calls, count(code) AS errors,
           min(micros) FILTER (WHERE share >= 0.5) AS median,
           min(micros) FILTER (WHERE share >= 0.95) AS p95
    FROM (SELECT tool, code, micros, cume_dist() OVER (PARTITION BY tool ORDER BY micros) AS share
          FROM calls INDEXED BY calls_by_time WHERE at_ms >= ?1)
    GROUP BY tool ORDER BY calls DESC, tool";

// Callers choose their names, so there may be any number of them.
const AGENTS: &str = "
    SELECT agent, surface, tool, count(*) AS calls, count(code) AS errors
    FROM calls WHERE at_ms >= ?1
    GROUP BY agent, surface, tool ORDER BY calls DESC, agent, tool LIMIT 200";

const RECENT: &str = "
    SELECT at_ms AS at, tool, agent, surface, outcome, code, argument, micros
    FROM calls WHERE at_ms >= ?1 ORDER BY at_ms DESC, id DESC LIMIT 50";

const FAILING: &str = "
    WITH latest AS (SELECT code, argument FROM calls
                    WHERE tool = ?2 AND at_ms >= ?1 ORDER BY id DESC LIMIT ?3),
         totals AS (SELECT count(*) AS calls, count(code) AS errors FROM latest)
    SELECT ?2 AS tool, calls, errors, code, argument FROM latest, totals
    WHERE code IS NOT NULL AND errors >= ?4 AND errors * 2 >= calls
    GROUP BY code, argument ORDER BY count(*) DESC, code, argument LIMIT 1";

pub(super) fn of_last(db: &mut Connection, hours: u16) -> Result<Value, BoxError> {
    let step = i64::from(hours.max(1)) * 3_600_000 / BUCKETS;
    // Whole steps, so that a bar keeps its calls from one refresh to the next.
    let since = (millis(SystemTime::now()) / step + 1 - BUCKETS) * step;
    // One snapshot, so that the figures agree with each other.
    let db = db.transaction()?;
    let tools = rows(&db, TOOLS, [since])?;
    let mut failing = Vec::new();
    for tool in tools.iter().map(|row| row["tool"].as_str()) {
        failing.extend(rows(&db, FAILING, params![since, tool, LATEST, FEWEST_FAILURES])?);
    }
    for flag in &mut failing {
        let code = flag["code"].as_str().unwrap_or_default();
        flag["fix"] = advice::fix(code, flag["argument"].as_str()).into();
    }
    Ok(json!({
        "since": since,
        "step": step,
        "buckets": BUCKETS,
        "totals": rows(&db, TOTALS, [since])?.pop(),
        "timeline": rows(&db, TIMELINE, [since, step])?,
        "tools": tools,
        "agents": rows(&db, AGENTS, [since])?,
        "recent": rows(&db, RECENT, [since])?,
        "failing": failing,
        "turnedAway": rows(&db, TURNED_AWAY, [since])?,
    }))
}

/// Each row as an object, with its columns' names as keys.
fn rows(db: &Connection, query: &str, arguments: impl Params) -> Result<Vec<Value>, BoxError> {
    let mut statement = db.prepare(query)?;
    let name = |index| statement.column_name(index).map(String::from);
    let names: Vec<_> = (0..statement.column_count()).map(name).collect::<Result<_, _>>()?;
    let object = |row: &Row<'_>| {
        let member = |(index, name): (usize, &String)| {
            let value = match row.get_ref(index)? {
                ValueRef::Integer(number) => number.into(),
                ValueRef::Text(text) => String::from_utf8_lossy(text).into(),
                _ => Value::Null,
            };
            Ok((name.clone(), value))
        };
        names.iter().enumerate().map(member).collect::<rusqlite::Result<Value>>()
    };
    Ok(statement.query_map(arguments, object)?.collect::<Result<_, _>>()?)
}
