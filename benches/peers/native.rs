//! The work of `tests/guests/workload` with no sandbox, and the web server that both fetch from.

use std::{
    env, fs,
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    thread,
    time::Instant,
};

/// Reads a head, and returns its first line. That is empty once the other end has closed.
fn read_head(stream: &mut impl BufRead) -> io::Result<String> {
    let lines = stream.lines().take_while(|line| !line.as_ref().is_ok_and(String::is_empty));
    Ok(lines.collect::<io::Result<Vec<_>>>()?.into_iter().next().unwrap_or_default())
}

/// Answers `GET /N` with N bytes.
fn answer(stream: TcpStream) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut reader = BufReader::new(&stream);
    while let Some(size) = read_head(&mut reader)?.split([' ', '/']).nth(2).and_then(|size| size.parse::<usize>().ok())
    {
        let mut reply = format!("HTTP/1.1 200 OK\r\ncontent-length: {size}\r\n\r\n").into_bytes();
        reply.resize(reply.len() + size, b'x');
        (&stream).write_all(&reply)?;
    }
    Ok(())
}

fn get(stream: &mut BufReader<TcpStream>, size: usize) -> io::Result<()> {
    stream.get_mut().write_all(format!("GET /{size} HTTP/1.1\r\nhost: peer\r\n\r\n").as_bytes())?;
    read_head(stream)?;
    stream.read_exact(&mut vec![0; size])
}

/// `serve` prints its address. `read|write|get PLACE SIZE TIMES` prints the seconds that it took.
fn main() -> Result<(), Box<dyn std::error::Error>> {
    let args: Vec<String> = env::args().collect();
    let [_, job, place, size, times] = args.as_slice() else {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        println!("{}", listener.local_addr()?);
        listener.incoming().flatten().for_each(|stream| drop(thread::spawn(|| answer(stream))));
        return Ok(());
    };
    let (size, mut times) = (size.parse()?, 0..times.parse::<u32>()?);
    let mut connection = (job == "get").then(|| TcpStream::connect(place).map(BufReader::new)).transpose()?;
    let (bytes, began) = (vec![b'x'; size], Instant::now());
    times.try_for_each(|_| match &mut connection {
        Some(stream) => get(stream, size),
        None if job == "write" => fs::write(place, &bytes),
        None => fs::read(place).map(drop),
    })?;
    println!("{}", began.elapsed().as_secs_f64());
    Ok(())
}
