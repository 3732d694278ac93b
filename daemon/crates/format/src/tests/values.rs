use super::*;

#[test]
fn a_quoted_empty_field_is_null_everywhere_but_in_text() {
    assert_converts("", kind("text"), &[("", "NULL"), ("<>", ""), (" ", " "), ("\\N", "\\N")]);
    for sql_type in ["int", "date", "json", "blob"] {
        assert_converts("", kind(sql_type), &[("", "NULL"), ("<>", "NULL"), (" \t", "NULL")]);
    }
}

#[test]
fn quotes_protect_text_from_null_spellings_and_trimming() {
    let cases = [("NA", "NULL"), ("<NA>", "NA"), ("na", "na"), (" NA", " NA")];
    assert_converts("null = ['NA']", kind("text"), &cases);
    assert_converts("null = ['NA']", kind("int"), &[(" NA", "NULL"), ("<NA>", "NULL")]);
    assert_converts("trim = true", kind("text"), &[(" x ", "x"), ("  ", "NULL"), ("< x >", " x ")]);
}

#[test]
fn text_is_measured_in_characters_and_never_cut() {
    assert_converts("", kind("varchar(3)"), &[("äöü", "äöü"), ("äöüß", "text_too_long")]);
}

#[test]
fn text_must_be_utf8_without_nul() {
    let problem = convert("", &kind("text"), b"caf\xE9").unwrap_err();
    assert_eq!(problem.code, "invalid_utf8");
    assert!(problem.message.starts_with(r#""caf\xE9" is not text in the input's encoding"#));
    assert_converts("", kind("text"), &[("c\0d", "nul_character")]);
}

#[test]
fn a_message_shows_a_short_and_harmless_excerpt() {
    let problem = convert("", &kind("int"), format!("\x1b\n{}", "é".repeat(1000))).unwrap_err();
    assert!(problem.message.starts_with(&format!("\"\\u{{1b}}\\n{}…\" ", "é".repeat(58))));
}

#[test]
fn booleans_have_six_spellings_each() {
    for (words, value) in [("TRUE t Yes y ON 1", "true"), ("False F no N off 0", "false")] {
        words.split(' ').for_each(|word| assert_converts("", Kind::Boolean, &[(word, value)]));
    }
    assert_converts("", Kind::Boolean, &[("2", "invalid_boolean")]);
}

#[test]
fn uuids_take_the_usual_spellings() {
    let id = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11";
    let bare = id.replace('-', "");
    for input in [id.to_uppercase(), format!("{{{id}}}"), format!("urn:uuid:{id}"), bare] {
        assert_converts("", Kind::Uuid, &[(&input, id)]);
    }
    assert_converts("", Kind::Uuid, &[(&id[1..], "invalid_uuid")]);
}

#[test]
fn bytes_are_hex_or_taken_as_they_are() {
    let cases =
        [("\\x00fF", "\\x00ff"), ("\\x", "\\x"), ("a ", "\\x6120"), ("\\x0", "invalid_hex")];
    assert_converts("", Kind::Bytes, &cases);
}

#[test]
fn json_is_checked_and_kept_exactly() {
    for input in [r#" {"a" : [1.50, -0e+1, null], "a": {}} "#, r#""\ud83d\ude00\n""#, "1e999"] {
        assert_converts("", Kind::Json, &[(input, input)]);
    }
    for input in ["{a:1}", "[1,]", "[1", "01", "1.", "1 2", "NaN", "\"\t\"", r#""\ud83d""#] {
        assert_converts("", Kind::Json, &[(input, "invalid_json")]);
    }
    assert_converts("", Kind::Json, &[(r#""\u0000""#, "nul_character")]);
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert_converts(
        "",
        Kind::Json,
        &[(&nested(256), &nested(256)), (&nested(257), "json_too_deep")],
    );
}
