"""The upstream and the providers: one server that does what each body's `fate` says."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

STATUSES = {"done": 201, "refused": 400, "lost": 502}


class Outside(ThreadingHTTPServer):
    def __init__(self, port: int) -> None:
        self.calls: list[dict[str, str | None]] = []
        self.closing = threading.Event()
        super().__init__(("127.0.0.1", port), Handler)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *error: object) -> None:
        self.closing.set()
        self.shutdown()
        self.server_close()

    def hanging(self) -> int:
        return sum("hangs" in str(call["body"]) for call in self.calls)


class Handler(BaseHTTPRequestHandler):
    server: Outside

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        key, fence = self.headers["Idempotency-Key"], self.headers["Onceward-Fence"]
        self.server.calls.append({"path": self.path, "key": key, "fence": fence, "body": body})
        fate = json.loads(body)["fate"]
        if fate == "hangs":
            self.server.closing.wait()
            return
        answer = json.dumps({"answer to": key}).encode()
        self.send_response(STATUSES[fate])
        self.send_header("Location", "/orders/1")
        self.send_header("Content-Length", str(len(answer)))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, format: str, *args: object) -> None:
        pass
