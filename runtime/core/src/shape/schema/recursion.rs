//! Recursive types. Each is written out where it is used, and once more under `$defs` for the
//! links inside it, so a host that drops `$ref` still sees the first level.

use super::{Def, MAX_DEFS, Renderer};
use crate::shape::mistake::Mistake;
use crate::shape::text::same;
use crate::shape::tree::{Holds, Kind, Named, Shape};

impl Renderer<'_> {
    /// Brings into scope this type, and those flattened into it, where links need them.
    pub(super) const fn enter(&mut self, shape: &Shape) {
        if !shape.holds.any(Holds::LINK) {
            return;
        }
        if let Some(named) = shape.named {
            if links_to(&named.shape, named.id) {
                self.define(named);
            }
            // A newtype stands for the type inside it.
            if named.shape.named.is_some() {
                self.enter(&named.shape);
            }
        }
        if let Kind::Object { mut fields, flat: false } = shape.kind {
            while let [field, others @ ..] = fields {
                if field.flatten {
                    self.enter(&field.shape);
                }
                fields = others;
            }
        }
    }

    const fn define(&mut self, named: &'static Named) {
        if named.shape.holds.any(Holds::HEADER) {
            self.mistake = Some(Mistake::of(&[
                "`",
                named.name,
                "` is recursive, so it cannot hold a `header`; move that to a parameter",
            ]));
        }
        let mut index = 0;
        while index < MAX_DEFS {
            match self.defs[index] {
                None => self.defs[index] = Some(Def { named, outer: self.scope }),
                // Two uses of a generic type may differ, and const code cannot compare them.
                Some(def) if !named.generic && same(def.named.id, named.id) => {
                    if self.enclosing(named.id).is_none() {
                        self.defs[index] = Some(Def { named, outer: self.scope });
                    }
                }
                Some(_) => {
                    index += 1;
                    continue;
                }
            }
            self.scope = Some(index);
            return;
        }
        self.mistake = Some(Mistake::of(&["the arguments hold more than 32 recursive types"]));
    }

    const fn enclosing(&self, id: &str) -> Option<usize> {
        let mut scope = self.scope;
        while let Some(index) = scope
            && let Some(def) = self.defs[index]
        {
            if same(def.named.id, id) {
                return scope;
            }
            scope = def.outer;
        }
        None
    }

    pub(super) const fn link(&mut self, id: &'static str) {
        let Some(index) = self.enclosing(id) else {
            self.mistake = Some(Mistake::of(&[
                "a field is marked `recursive` to `",
                id,
                "`, which does not enclose it here; take that type as the argument, or mark the other direction",
            ]));
            return;
        };
        self.out.put(r##""$ref":"#/$defs/"##);
        self.def_name(index);
        self.out.put("\"");
    }

    const fn def_name(&mut self, index: usize) {
        if let Some(def) = self.defs[index] {
            self.out.put(def.named.name);
        }
        if index > 0 {
            self.out.put("-");
            self.out.put_integer(index as i128 + 1);
        }
    }

    pub(super) const fn definitions(&mut self) {
        let mut index = 0;
        while index < MAX_DEFS
            && let Some(def) = self.defs[index]
        {
            self.out.put(if index == 0 { r#","$defs":{""# } else { ",\"" });
            self.def_name(index);
            self.out.put("\":");
            self.scope = Some(index);
            self.value(&def.named.shape);
            index += 1;
        }
        self.out.put(if index > 0 { "}" } else { "" });
    }
}

const fn links_to(shape: &Shape, id: &str) -> bool {
    let mut found = false;
    match shape.kind {
        _ if !shape.holds.any(Holds::LINK) => {}
        Kind::Link { id: target, .. } => found = same(target, id),
        Kind::List { item, .. } | Kind::Map { value: item, .. } => found = links_to(item, id),
        Kind::Object { mut fields, .. } => {
            while let [field, others @ ..] = fields {
                found = found || links_to(&field.shape, id);
                fields = others;
            }
        }
        Kind::Union { mut variants, .. } => {
            while let [variant, others @ ..] = variants {
                found = found || links_to(variant.shape, id);
                variants = others;
            }
        }
        _ => {}
    }
    found
}
