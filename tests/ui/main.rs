//! Each mistake in a declaration is one compile error, at the user's own token.
//!
//! There are only failing cases here, because trybuild then uses `cargo check`, as an editor does.

#[test]
fn mistakes_do_not_compile() {
    trybuild::TestCases::new().compile_fail("mistakes/*.rs");
}

#[test]
fn no_mistake_causes_another() {
    let folder = std::fs::read_dir("mistakes").unwrap().map(|entry| entry.unwrap().path());
    let cases: Vec<_> =
        folder.filter(|path| path.extension().is_some_and(|kind| kind == "rs")).collect();
    assert!(cases.len() > 50);
    for case in cases {
        let source = std::fs::read_to_string(&case).unwrap();
        let output = std::fs::read_to_string(case.with_extension("stderr")).unwrap();
        let errors =
            output.lines().filter(|line| line.starts_with("error") || line.starts_with("warning"));
        assert_eq!(errors.count(), source.matches("// mistake").count(), "{}", case.display());
    }
}
