//! Finds the atomic operations in the core's source: each call that is given an ordering.

use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};

use corogate_trace::Location;
use proc_macro2::{Delimiter, Ident, TokenStream, TokenTree};

/// One call in the source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Operation {
    pub location: Location,
    /// Such as `load`, `update` or `fence`.
    pub method: String,
    /// A call that bypasses the core's atomics trait has none, and goes by its method.
    pub site: String,
    pub order: Ordering,
    /// Of a compare-exchange that fails, and of an update's first load.
    pub failure: Option<Ordering>,
}

/// Every operation of the protocol and the backends, by file and line. `Err` says why they cannot be told.
pub fn operations() -> Result<Vec<Operation>, String> {
    let mut all = Vec::new();
    // The futures layer has a check of its own, and is not generic over the atomics.
    let is_modelled = |name: &str| !name.starts_with("futures/") && name != "sys.rs";
    for (name, text) in corogate_core::SOURCES.iter().filter(|(name, _)| is_modelled(name)) {
        all.extend(scan(&format!("core/src/{name}"), text)?);
    }
    Ok(all)
}

pub(super) fn scan(file: &str, text: &str) -> Result<Vec<Operation>, String> {
    let tokens = text.parse().map_err(|cause| format!("{file}: {cause}"))?;
    let mut found = Vec::new();
    visit(file, tokens, &mut found);
    Ok(found)
}

fn visit(file: &str, tokens: TokenStream, found: &mut Vec<Operation>) {
    let mut callee = None;
    for token in tokens {
        if let TokenTree::Group(group) = &token {
            if let (Some(method), Delimiter::Parenthesis) = (&callee, group.delimiter()) {
                found.extend(operation(file, method, group.stream()));
            }
            visit(file, group.stream(), found);
        }
        callee = if let TokenTree::Ident(name) = token { Some(name) } else { None };
    }
}

fn operation(file: &str, method: &Ident, arguments: TokenStream) -> Option<Operation> {
    let orders = orderings(arguments.clone());
    let first = arguments.into_iter().next()?.to_string();
    let site = first.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    Some(Operation {
        order: *orders.first()?,
        failure: orders.get(1).copied(),
        location: Location::new(file, method.span().start().line as u32),
        method: method.to_string(),
        site: site.map_or(method.to_string(), str::to_owned),
    })
}

/// The arguments that are an ordering, or a tuple of orderings.
fn orderings(arguments: TokenStream) -> Vec<Ordering> {
    let tokens: Vec<_> = arguments.into_iter().collect();
    let is_comma = |token: &TokenTree| matches!(token, TokenTree::Punct(it) if it.as_char() == ',');
    let named = |name: &Ident| {
        [Relaxed, Acquire, Release, AcqRel, SeqCst]
            .into_iter()
            .filter(|it| *name == format!("{it:?}"))
            .collect()
    };
    let of_argument = |argument: &[TokenTree]| match argument {
        [TokenTree::Ident(name)] => named(name),
        [.., TokenTree::Ident(path), _, _, TokenTree::Ident(name)] if path == "Ordering" => {
            named(name)
        }
        [TokenTree::Group(tuple)] => orderings(tuple.stream()),
        _ => Vec::new(),
    };
    tokens.split(is_comma).flat_map(of_argument).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scan_finds_calls_and_fences_and_each_step_down() {
        let text = r#"
        use Ordering::{Acquire, SeqCst};
        /// word.load("doc", Acquire)
        fn all(order: Ordering) {
            // word.load("comment", Acquire);
            let _ = (Ok(Stage::Release), "load(Acquire)", word.load(site, order));
            word.load("a", SeqCst);
            word.store("b", f(1, 2), Ordering::SeqCst);
            word
                .compare_exchange("c", 0, 1, SeqCst, SeqCst);
            word.update_and_judge("d", (AcqRel, Acquire), |x, y| link.store("e", x, Relaxed));
            core::sync::atomic::fence(core::sync::atomic::Ordering::Release);
        }"#;
        let found = scan("x.rs", text).unwrap();
        let describe = |op: &Operation| {
            let weakenings = op.orderings().flat_map(|it| op.weakenings(it));
            weakenings.fold(op.location.to_string(), |text, it| format!("{text} {it}"))
        };
        let expected = [
            "x.rs:7 a:Acquire",
            "x.rs:8 b:Release",
            "x.rs:10 c:AcqRel c:failure:Acquire",
            "x.rs:11 d:Acquire d:Release d:failure:Relaxed",
            "x.rs:11",
            "x.rs:12 fence:Relaxed",
        ];
        assert_eq!(found.iter().map(describe).collect::<Vec<_>>(), expected);
    }
}
