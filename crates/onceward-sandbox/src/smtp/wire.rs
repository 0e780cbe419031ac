//! SMTP's framing: lines, and a message that ends with a lone dot.

use std::io;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

pub const MAX_MESSAGE_BYTES: usize = 8 << 20;

/// RFC 4954's allowance for AUTH, the longest line that any command needs.
const MAX_LINE_BYTES: u64 = 12_288;

pub struct Wire(BufReader<TcpStream>);

impl Wire {
    pub fn new(stream: TcpStream) -> Self {
        Self(BufReader::new(stream))
    }

    pub async fn send(&mut self, reply: &str) -> io::Result<()> {
        self.0.write_all(format!("{reply}\r\n").as_bytes()).await
    }

    pub async fn command(&mut self) -> io::Result<String> {
        Ok(String::from_utf8_lossy(&self.line().await?).trim_end().to_owned())
    }

    /// Reads up to the final dot. A message that is too large is read to its end, and is `None`.
    pub async fn message(&mut self) -> io::Result<Option<String>> {
        let mut message = Vec::new();
        // A bare line feed starts no line, so a dot after one neither ends the message nor is removed.
        let mut starts_a_line = true;
        loop {
            let line = self.line().await?;
            let text = match line.strip_prefix(b".") {
                Some(b"\r\n") if starts_a_line => break,
                Some(unstuffed) if starts_a_line => unstuffed,
                _ => &line,
            };
            if message.len() <= MAX_MESSAGE_BYTES {
                message.extend_from_slice(text);
            }
            starts_a_line = line.ends_with(b"\r\n");
        }
        Ok((message.len() <= MAX_MESSAGE_BYTES).then(|| String::from_utf8_lossy(&message).into_owned()))
    }

    /// A line with its ending. A line that is too long ends the session.
    async fn line(&mut self) -> io::Result<Vec<u8>> {
        let mut line = Vec::new();
        let length = (&mut self.0).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await?;
        if line.ends_with(b"\n") {
            return Ok(line);
        }
        if length as u64 == MAX_LINE_BYTES {
            self.send(&format!("500 5.5.2 a line is at most {MAX_LINE_BYTES} bytes")).await?;
            return Err(io::ErrorKind::InvalidData.into());
        }
        Err(io::ErrorKind::UnexpectedEof.into())
    }
}
