use super::*;
use crate::location::Page;
use longshore_plugin_api::ErrorKind;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
use std::time::Duration;

/// A source of `content`, from a server whose ETag is `edition`. Its one part has begun.
fn served(content: Vec<u8>, has_ranges: bool, edition: Arc<AtomicU8>) -> Objects {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/a", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(|line| line.ok());
            let ranges = lines.take_while(|line| !line.is_empty()).filter_map(|line| {
                let (first, last) = line.strip_prefix("range: bytes=")?.split_once('-')?;
                Some((first.parse().ok()?, last.parse().ok()?))
            });
            let all = content.len();
            let (head, body) = match ranges.last().filter(|_| has_ranges) {
                Some((a, b)) => {
                    (format!("206 Part\nContent-Range: bytes {a}-{b}/{all}"), &content[a..=b])
                }
                None => ("200 OK".to_owned(), &content[..]),
            };
            let (tag, length) = (edition.load(SeqCst), body.len());
            let head = format!("HTTP/1.0 {head}\nETag: \"{tag}\"\nContent-Length: {length}\n\n");
            _ = client.write_all(&[head.replace('\n', "\r\n").as_bytes(), body].concat());
        }
    });
    let (web, object) = wait(Web::open(&Page(url.parse().unwrap()), &Context::default())).unwrap();
    let mut source =
        Objects::of(Store::Web(web.into()), String::new(), vec![("a".into(), object.into())]);
    assert!(matches!(read(&mut source), Block::PartBegins("a")));
    source
}

fn read(source: &mut Objects) -> Block<'_> {
    source.read(Instant::now() + Duration::from_secs(120), &mut Progress::default()).unwrap()
}

#[test]
fn a_read_at_an_offset_leaves_the_stream_as_it_was() {
    let content: Vec<_> = (0..500_000_u32).flat_map(u32::to_le_bytes).collect();
    for has_ranges in [true, false] {
        let (mut source, mut found) =
            (served(content.clone(), has_ranges, Arc::default()), Vec::new());
        assert_eq!(source.read_at(0, &mut []), Ok(2_000_000));
        assert!(source.read_at(1_999_999, &mut [0; 2]).is_err());

        while let Block::Bytes(bytes) = read(&mut source) {
            found.extend_from_slice(bytes);
            let (position, mut last) = (source.position(), [0; 4]);
            assert_eq!(source.read_at(1_999_996, &mut last), Ok(2_000_000));
            assert_eq!((u32::from_le_bytes(last), source.position()), (499_999, position));
        }

        assert!(found == content);
    }
}

#[test]
fn a_read_at_an_offset_is_of_the_same_version() {
    let edition = Arc::<AtomicU8>::default();
    let mut source = served(vec![1; 100], true, edition.clone());
    assert!(matches!(read(&mut source), Block::Bytes(_)));

    edition.store(1, SeqCst);

    assert_eq!(source.read_at(90, &mut [0; 10]).unwrap_err().kind, ErrorKind::SourceChanged);
}
