//! An HTTP server on loopback that keeps every request exactly as it arrived.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread,
};

pub struct Server {
    /// Such as `http://127.0.0.1:4000`.
    pub url: String,
    pub port: u16,
    requests: Arc<Mutex<Vec<String>>>,
    connections: Arc<AtomicUsize>,
}

impl Server {
    /// `answer` is given each request's text, and writes the whole response.
    pub fn start(answer: impl Fn(&str, &mut TcpStream) -> io::Result<()> + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let server = Self {
            url: format!("http://127.0.0.1:{port}"),
            port,
            requests: Arc::default(),
            connections: Arc::default(),
        };
        let (answer, requests, connections) = (Arc::new(answer), server.requests.clone(), server.connections.clone());
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                connections.fetch_add(1, SeqCst);
                let (answer, requests, mut reader) = (answer.clone(), requests.clone(), BufReader::new(stream));
                thread::spawn(move || -> io::Result<()> {
                    reader.get_ref().set_nodelay(true)?;
                    loop {
                        let request = read_request(&mut reader)?;
                        requests.lock().unwrap().push(request.clone());
                        answer(&request, reader.get_mut())?;
                    }
                });
            }
        });
        server
    }

    pub fn saying(body: &'static str) -> Self {
        Self::start(move |_, stream| respond(stream, "200 OK", body))
    }

    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }

    pub fn connections(&self) -> usize {
        self.connections.load(SeqCst)
    }
}

/// `head` is the status, and any headers after it.
pub fn respond(stream: &mut TcpStream, head: &str, body: &str) -> io::Result<()> {
    stream.write_all(format!("HTTP/1.1 {head}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).as_bytes())
}

fn read_request(reader: &mut BufReader<TcpStream>) -> io::Result<String> {
    let mut request = String::new();
    while !request.ends_with("\r\n\r\n") {
        if reader.read_line(&mut request)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let length = request.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    reader.take(length.unwrap_or(0)).read_to_string(&mut request)?;
    Ok(request)
}
