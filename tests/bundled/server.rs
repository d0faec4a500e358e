//! A web server on loopback that answers from a function, and remembers what it was asked.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    sync::{Arc, Mutex},
    thread,
};

/// A status, one header line and a body.
pub type Answer = (u16, String, Vec<u8>);

pub struct Server {
    pub url: String,
    seen: Arc<Mutex<Vec<String>>>,
}

pub fn page(content_type: &str, body: impl Into<Vec<u8>>) -> Answer {
    (200, format!("content-type: {content_type}"), body.into())
}

pub fn redirect(location: &str) -> Answer {
    (302, format!("location: {location}"), Vec::new())
}

pub fn status(status: u16) -> Answer {
    (status, "content-type: text/plain".to_owned(), Vec::new())
}

impl Server {
    /// `answer` is given the path with its query, and the body.
    pub fn start(answer: impl Fn(&str, Vec<u8>) -> Answer + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), seen: Arc::default() };
        let seen = server.seen.clone();
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let mut reader = BufReader::new(&stream);
                let head: Vec<_> =
                    (&mut reader).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
                let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
                let mut body = vec![0; length.unwrap_or(0)];
                reader.read_exact(&mut body).unwrap();
                let target = head[0].split(' ').nth(1).unwrap();
                seen.lock().unwrap().push(target.to_owned());
                let (status, header, body) = answer(target, body);
                let length = body.len();
                let head =
                    format!("HTTP/1.1 {status} -\r\n{header}\r\ncontent-length: {length}\r\nconnection: close\r\n\r\n");
                let _ = stream.write_all(&[head.as_bytes(), &body].concat());
            }
        });
        server
    }

    pub fn seen(&self) -> Vec<String> {
        self.seen.lock().unwrap().clone()
    }
}
