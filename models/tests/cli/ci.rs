//! JUnit and GitHub Actions.

use roxmltree::Document;

use crate::scenario_files::{example, with_file};
use crate::shell::{FAULTY, Ran, SMALL, Shell};

fn on_github(shell: &Shell, line: &str, code: i32) -> Ran {
    let mut command = shell.command(line);
    command.env("GITHUB_ACTIONS", "true").env("GITHUB_STEP_SUMMARY", "summary.md");
    Ran::of(command.output().unwrap(), code)
}

#[test]
fn junit_has_one_case_for_each_check() {
    let shell = Shell::new();
    let checks = shell.run(&format!("{SMALL} --json --junit reports/junit.xml"), 0).checks();
    let xml = shell.read("reports/junit.xml");
    let xml = Document::parse(&xml).unwrap();
    let cases = xml.descendants().filter(|node| node.has_tag_name("testcase"));
    let names: std::collections::HashSet<_> = cases.map(|case| case.attribute("name")).collect();
    assert_eq!(names.len(), checks.len());
    assert_eq!(xml.root_element().attribute("failures"), Some("0"));
}

#[test]
fn a_junit_failure_is_the_readable_trace() {
    let shell = Shell::new();
    let trace = shell.trace_of(&format!("{FAULTY} --junit junit.xml"));
    let xml = shell.read("junit.xml");
    let xml = Document::parse(&xml).unwrap();
    let failure = xml.descendants().find(|node| node.has_tag_name("failure")).unwrap();
    assert!(failure.text().unwrap().starts_with(&shell.run(&format!("trace show {trace}"), 0).out));
    assert_eq!(xml.root_element().attribute("failures"), Some("1"));
}

#[test]
fn github_gets_an_annotation_at_the_source_line_and_a_summary() {
    let shell = Shell::new();
    shell.write("summary.md", "earlier\n");
    let log = on_github(&shell, FAULTY, 1).out;
    let is_in =
        |folder| log.contains(&format!("::error file={folder}/src/gate/transitions.rs,line="));
    // The core's folder has the second name where it is an unpacked crate.
    let unpacked = concat!("corogate-core-", env!("CARGO_PKG_VERSION"));
    assert!(is_in("core") || is_in(unpacked), "{log}");
    let summary = shell.read("summary.md");
    assert!(summary.starts_with("earlier\n") && summary.contains("Property no-lost-wake"));
    assert!(!on_github(&shell, SMALL, 0).out.contains("::"));
    assert!(!shell.run(FAULTY, 1).out.contains("::error"));
}

fn annotations(ran: &Ran) -> Vec<&str> {
    ran.out.lines().filter(|line| line.starts_with("::error")).collect()
}

#[test]
fn an_annotation_names_the_line_of_a_scenario_file() {
    let start = "register\nthread a\nrequest e1";
    for (text, options, line) in [
        (format!("{start} -> closed"), "", 3),
        (format!("{start}\nnever request e1 -> published"), "", 4),
        (format!("{start}\n\nreach request e1 -> closed"), "", 5),
        ("register\npoll\nthread a\nrequest e1".to_owned(), "", 2),
        (example("request-before-post"), "", 13),
        // A property of the protocol names no line, so this is that of the last call.
        (format!("{start}\nthread owner\nseal e1"), "--fault seal-not-exact", 5),
    ] {
        let ran = on_github(
            &with_file(&text),
            &format!("check ./it.seq --engine stateright {options}"),
            1,
        );
        let [annotation] = annotations(&ran)[..] else { panic!("{}", ran.out) };
        assert!(
            annotation.starts_with(&format!("::error file=it.seq,line={line},")),
            "{annotation}"
        );
    }
}

#[test]
fn each_file_gets_an_annotation_with_its_path_in_the_repository_and_the_replay_first() {
    let shell = Shell::new();
    std::fs::create_dir_all(shell.path("checks/races")).unwrap();
    for name in ["a", "b"] {
        shell
            .write(&format!("checks/races/{name}.seq"), "register\nthread a\nrequest e1 -> closed");
    }
    let mut command = shell.command("check races/a.seq races/b.seq");
    command.env("GITHUB_ACTIONS", "true").env("GITHUB_WORKSPACE", shell.path(""));
    let ran = Ran::of(command.current_dir(shell.path("checks")).output().unwrap(), 1);
    assert_eq!(annotations(&ran).len(), 2);
    for (annotation, name) in annotations(&ran).into_iter().zip(["a", "b"]) {
        let (place, message) = annotation["::error ".len()..].split_once("::").unwrap();
        assert!(place.starts_with(&format!("file=checks/races/{name}.seq,line=3,")), "{place}");
        assert!(message.starts_with("Replay it:%0A  corogate trace replay "), "{message}");
    }
}

#[test]
fn json_stays_pure_on_github() {
    let ran = on_github(&Shell::new(), &format!("{FAULTY} --json"), 1);
    assert_eq!(ran.complains("::error file=").column("verdict"), ["violated"]);
}

#[test]
fn text_stays_text_in_every_format() {
    let shell = Shell::new();
    let mut results = shell.run(&format!("{FAULTY} --json"), 1).json();
    let odd = "</pre><b>&\"]]>\0\x1b[31m\u{ffff}%0A";
    let check = &mut results["checks"][0];
    for field in ["scenario", "property", "reason", "trace", "method"] {
        check[field] = odd.into();
    }
    check["counterexample"]["text"] = odd.into();
    shell.write("odd.json", results.to_string());

    let ran = on_github(&shell, "report odd.json --junit junit.xml", 1);
    assert!(!ran.says("%250A").out.contains(['\0', '\x1b']));
    assert!(!shell.read("summary.md").contains("</pre><b>"));
    let xml = shell.read("junit.xml");
    let xml = Document::parse(&xml).unwrap();
    assert!(xml.descendants().any(|node| node.text().is_some_and(|it| it.contains("<b>&\"]]>"))));
}
