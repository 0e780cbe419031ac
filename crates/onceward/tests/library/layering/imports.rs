//! Which file of a crate uses which, read from the source.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use syn::visit::Visit;
use syn::{ItemMod, ItemUse, UseTree, Visibility};

/// A module or an item, from its crate's root.
pub type Name = Vec<String>;

#[derive(Default)]
pub struct Module {
    /// Without comments, and without its unit tests.
    pub code: String,
    /// Every path that it names, as written.
    paths: Vec<Name>,
    /// What each imported name stands for, as written.
    imports: BTreeMap<String, Name>,
    children: Vec<String>,
}

pub struct Crate(pub BTreeMap<Name, Module>);

impl Crate {
    /// Modules that are only for tests are left out.
    pub fn read(name: &str) -> Self {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(name).join("src");
        let (mut modules, mut unread) = (BTreeMap::new(), vec![Name::new()]);
        while let Some(name) = unread.pop() {
            let path = source.join(name.join("/"));
            let files =
                [path.with_extension("rs"), path.join("mod.rs"), path.join("lib.rs"), path.join("main.rs")];
            let text = files.iter().find_map(|file| std::fs::read_to_string(file).ok()).unwrap();
            let lines = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
            let code = Vec::from_iter(lines.filter(|line| !line.trim_start().starts_with("//"))).join("\n");
            let mut module = Module { code, ..Module::default() };
            module.visit_file(&syn::parse_file(&text).unwrap());
            unread.extend(
                module.children.iter().map(|child| [&name[..], std::slice::from_ref(child)].concat()),
            );
            modules.insert(name, module);
        }
        Self(modules)
    }

    /// The other modules that define what `user` names. Re-exporting a name is not using it.
    pub fn used_by(&self, user: &Name) -> BTreeSet<Name> {
        self.0[user]
            .paths
            .iter()
            .filter_map(|path| self.definer(user, path))
            .filter(|used| used != user)
            .collect()
    }

    /// `None` for a path into another crate.
    fn definer(&self, from: &Name, path: &[String]) -> Option<Name> {
        let mut module = from.clone();
        for (place, step) in path.iter().enumerate() {
            let here = self.0.get(&module)?;
            match step.as_str() {
                "crate" => module.clear(),
                "super" => drop(module.pop()),
                "self" => {}
                _ if here.children.contains(step) => module.push(step.clone()),
                _ => {
                    return match here.imports.get(step).filter(|imported| imported[0] != *step) {
                        Some(imported) => self.definer(&module, &[imported, &path[place + 1..]].concat()),
                        None => (place > 0).then_some(module),
                    };
                }
            }
        }
        Some(module)
    }
}

impl Module {
    fn add_import(&mut self, mut path: Name, tree: &UseTree, is_reexport: bool) {
        let (name, alias) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.add_import(path, &step.tree, is_reexport);
            }
            UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.add_import(path.clone(), tree, is_reexport));
            }
            UseTree::Glob(_) => return self.paths.push(path),
            UseTree::Name(name) => (&name.ident, None),
            UseTree::Rename(renamed) => (&renamed.ident, Some(renamed.rename.to_string())),
        };
        path.extend((name != "self").then(|| name.to_string()));
        self.imports.insert(alias.unwrap_or_else(|| path[path.len() - 1].clone()), path.clone());
        self.paths.extend((!is_reexport).then_some(path));
    }
}

impl Visit<'_> for Module {
    fn visit_item_mod(&mut self, module: &ItemMod) {
        let is_for_tests = module.attrs.iter().any(|attribute| {
            attribute.meta.require_list().is_ok_and(|list| list.tokens.to_string().contains("test"))
        });
        self.children.extend((module.content.is_none() && !is_for_tests).then(|| module.ident.to_string()));
    }

    fn visit_item_use(&mut self, import: &ItemUse) {
        self.add_import(Name::new(), &import.tree, !matches!(import.vis, Visibility::Inherited));
    }

    fn visit_visibility(&mut self, _: &Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        let name = Name::from_iter(path.segments.iter().map(|segment| segment.ident.to_string()));
        // A lone word may be a variable that has a module's name.
        if name.len() > 1 || name[0].starts_with(char::is_uppercase) {
            self.paths.push(name);
        }
        syn::visit::visit_path(self, path);
    }
}
