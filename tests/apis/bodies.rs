//! How the argument `body` arrives.

use serde_json::json;

use super::{Shop, posting};

#[test]
fn json_is_preferred_and_keeps_its_media_type() {
    let shop = Shop::new(&posting(json!({ "application/xml": {}, "application/merge-patch+json": {} })));
    let request = shop.sent("send", json!({ "body": { "name": "é", "note": null } }));
    assert_eq!(request.header("content-type"), "application/merge-patch+json");
    assert_eq!(request.text(), r#"{"name":"é","note":null}"#);
    assert!(shop.refusal("send", json!({})).contains("`body` is required"));
}

#[test]
fn a_form_follows_each_fields_encoding() {
    let encoding = json!({ "lines": { "style": "deepObject", "explode": true }, "ids": { "explode": false }, "sizes": { "style": "form" } });
    let shop = Shop::new(&posting(json!({ "application/x-www-form-urlencoded": { "encoding": encoding } })));
    let body = json!({
        "name": "a&b=c+d", "ids": [1, 2], "sizes": ["s", "m"], "address": { "zip": 1 }, "none": null,
        "lines": [{ "price": "p1" }, { "price": "p2", "tags": ["x"] }],
    });
    let request = shop.sent("send", json!({ "body": body }));
    assert_eq!(request.header("content-type"), "application/x-www-form-urlencoded");
    let pairs: Vec<_> =
        url::form_urlencoded::parse(&request.body).map(|(name, value)| format!("{name} {value}")).collect();
    let expected = [
        "name a&b=c+d",
        "ids 1,2",
        "sizes s",
        "sizes m",
        r#"address {"zip":1}"#,
        "lines[0][price] p1",
        "lines[1][price] p2",
        "lines[1][tags][] x",
    ];
    assert_eq!(pairs, expected);
}

#[test]
fn a_multipart_form_carries_files_and_a_name_cannot_break_out_of_its_part() {
    let files = json!({ "type": "array", "items": { "type": "string", "format": "binary" } });
    let schema = json!({ "type": "object", "properties": { "files": files, "title": { "type": "string" } } });
    let shop = Shop::new(&posting(json!({ "multipart/form-data": { "schema": schema } })));
    let files = json!(["/etc/hostname", { "filename": "a\"\r\nX: 1.png", "base64": "AAH/" }]);
    let request = shop.sent("send", json!({ "body": { "title": "Hi", "about": { "a": 1 }, "files": files } }));
    let boundary = request.header("content-type").strip_prefix("multipart/form-data; boundary=").unwrap();
    let part = |rest: &str| format!("--{boundary}\r\nContent-Disposition: form-data; name={rest}");
    let text = [
        part("\"title\"\r\n\r\nHi\r\n"),
        part("\"about\"\r\nContent-Type: application/json\r\n\r\n{\"a\":1}\r\n"),
        part("\"files\"; filename=\"files\"\r\nContent-Type: application/octet-stream\r\n\r\n/etc/hostname\r\n"),
        part("\"files\"; filename=\"a%22%0D%0AX: 1.png\"\r\nContent-Type: image/png\r\n\r\n"),
    ];
    let end = format!("\r\n--{boundary}--\r\n");
    assert_eq!(request.body, [text.concat().as_bytes(), &[0, 1, 255], end.as_bytes()].concat());

    let with_file = |file| json!({ "body": { "files": [file] } });
    assert!(shop.refusal("send", with_file(json!({ "base64": "?" }))).contains("valid `base64`"));
    let broken_type = json!({ "text": "", "content_type": "a/b\r\nX: 1" });
    assert!(shop.refusal("send", with_file(broken_type)).contains("not a media type"));
}

#[test]
fn text_and_bytes_are_sent_as_they_are() {
    let shop = Shop::new(&posting(json!({ "application/xml": { "schema": { "type": "object" } } })));
    let request = shop.sent("send", json!({ "body": "<a>1</a>" }));
    assert_eq!((request.header("content-type"), &*request.text()), ("application/xml", "<a>1</a>"));

    let shop = Shop::new(&posting(json!({ "image/*": {} })));
    let request = shop.sent("send", json!({ "body": { "base64": "AAH/", "content_type": "image/gif" } }));
    assert_eq!((request.header("content-type"), &*request.body), ("image/gif", &[0, 1, 255][..]));
}
