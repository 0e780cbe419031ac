use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use super::*;

struct Client(BufReader<TcpStream>);

impl Client {
    async fn greet(sandbox: &Sandbox) -> Self {
        let mut client = Self(BufReader::new(TcpStream::connect(sandbox.smtp).await.unwrap()));
        assert_eq!(client.reply().await, Some(220));
        client.script(&[("EHLO test", 250)]).await;
        client
    }

    /// A client whose next command is DATA.
    async fn addressing(sandbox: &Sandbox) -> Self {
        let mut client = Self::greet(sandbox).await;
        client.script(&[("MAIL FROM:<>", 250), ("RCPT TO:<kim@example.com>", 250)]).await;
        client
    }

    /// The code of the next reply, or `None` if the connection closed.
    async fn reply(&mut self) -> Option<u16> {
        loop {
            let mut line = String::new();
            tokio::time::timeout(PATIENCE, self.0.read_line(&mut line)).await.unwrap().ok()?;
            if line.get(3..4)? == " " {
                return line[..3].parse().ok();
            }
        }
    }

    async fn say(&mut self, line: &str) -> Option<u16> {
        self.0.write_all(format!("{line}\r\n").as_bytes()).await.unwrap();
        self.reply().await
    }

    async fn script(&mut self, steps: &[(&str, u16)]) {
        for &(line, code) in steps {
            assert_eq!(self.say(line).await, Some(code), "{line:.80}");
        }
    }
}

#[tokio::test]
async fn each_accepted_recipient_gets_an_entry() {
    let sandbox = start().await;
    let steps = [
        ("mail from:<shop@example.com> BODY=8BITMIME", 250),
        ("RCPT TO:<kim@example.com>", 250),
        ("RCPT TO:<refused-1@example.com>", 550),
        ("RCPT TO:<later@example.com>", 450),
        ("RCPT TO:<later@example.com>", 250),
        ("DATA", 354),
        ("Subject: Your\r\n order\r\n\r\n..dot\r\nbare\n.\r\nend\r\n.", 250),
        ("QUIT", 221),
    ];
    Client::greet(&sandbox).await.script(&steps).await;

    let journal = sandbox.journal();
    let recipients: Vec<_> = journal.iter().filter_map(|entry| entry.recipient.as_deref()).collect();
    assert_eq!(recipients, ["kim@example.com", "later@example.com"]);
    assert_eq!(journal[0].headers["subject"], "Your order");
    assert_eq!(journal[0].body, "Subject: Your\r\n order\r\n\r\n.dot\r\nbare\n.\r\nend\r\n");
}

#[tokio::test]
async fn commands_get_their_replies() {
    let sandbox = start().await;
    let long_line = "x".repeat(12_287);
    let scripts: [&[(&str, u16)]; 9] = [
        &[("AUTH PLAIN AGEAYg==", 235), ("NOOP", 250)],
        &[("AUTH PLAIN", 334), ("AGEAYg==", 235)],
        &[("AUTH LOGIN", 334), ("YQ==", 334), ("Yg==", 235)],
        &[("AUTH LOGIN YQ==", 334), ("*", 501), ("AUTH CRAM-MD5", 504)],
        &[("RCPT TO:<a@example.com>", 503), ("DATA", 503), ("STARTTLS", 502), ("", 502)],
        &[("MAIL FROM:nobody", 501), ("MAIL FROM:<>", 250), ("MAIL FROM:<>", 503), ("DATA", 503)],
        &[("MAIL FROM:<>", 250), ("RCPT TO:<>", 501), ("RCPT 김", 501)],
        &[("MAIL FROM:<>", 250), ("RCPT TO:<a@example.com>", 250), ("RSET", 250), ("DATA", 503)],
        &[(&long_line, 500)],
    ];
    for script in scripts {
        Client::greet(&sandbox).await.script(script).await;
    }
    assert_eq!(sandbox.journal(), []);
}

#[tokio::test]
async fn an_oversized_message_is_refused_and_the_session_goes_on() {
    let sandbox = start().await;
    let message = format!("{}\r\n", "x".repeat(998)).repeat(9000) + ".";
    let steps = [("DATA", 354), (message.as_str(), 552), ("MAIL FROM:<>", 250)];
    Client::addressing(&sandbox).await.script(&steps).await;
    assert_eq!(sandbox.journal(), []);
}

#[tokio::test]
async fn faults_fall_on_either_side_of_the_final_dot() {
    // The fault, the replies to DATA and to the message, and how many were delivered.
    for (mut fault, replies, delivered) in [
        (json!({"action": "fail", "status": 451}), &[Some(451)][..], 0),
        (json!({"action": "drop", "contains": "kim@"}), &[None], 0),
        (json!({"action": "drop", "contains": "Hello"}), &[Some(354), None], 0),
        (json!({"action": "drop", "every": 2}), &[Some(354), Some(250)], 1),
        (json!({"action": "delay", "delay": "10ms"}), &[Some(354), Some(250)], 1),
        (json!({"action": "drop", "when": "after"}), &[Some(354), None], 1),
        (json!({"action": "fail", "when": "after"}), &[Some(354), Some(500)], 1),
    ] {
        let sandbox = start().await;
        fault["service"] = "smtp".into();
        sandbox.post_fault(fault.clone()).await;

        let mut client = Client::addressing(&sandbox).await;
        for (line, reply) in ["DATA", "Hello\r\n."].into_iter().zip(replies) {
            assert_eq!(client.say(line).await, *reply, "{fault}");
        }
        assert_eq!(sandbox.journal().len(), delivered, "{fault}");
    }
}
