"""A strict stand-in for a model provider, with a scripted model that judges nothing.

It prints its base URL, logs each request as a line of JSON, and exits when its stdin
closes. It is written from the providers' SDKs and from reports of their errors, and
shares nothing with our client. No hosted service has confirmed it.
"""

import argparse
import json
import sys
import threading
import traceback
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from exchange import Refused, Request
from providers import PROVIDERS
from routes import answer, error_body

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("provider", choices=PROVIDERS)
parser.add_argument("--log", required=True, metavar="FILE")
parser.add_argument("--workspace", metavar="ID", help="the key is identity-linked")
parser.add_argument("--refuse-topic", action="store_true", help="refuse in every reply")
parser.add_argument("--context", type=int, metavar="TOKENS", help="for every model")
parser.add_argument("--agent", metavar="FILE", help="its `take_turn` plays the model")
options = parser.parse_args()
one_at_a_time = threading.Lock()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        # A client may hang up once it has the last event.
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        request = Request(options, self.path, headers)
        with one_at_a_time:
            status, reply = respond(request, body)
            # Before the reply, so that a client which has it finds it in the log.
            line = {"path": self.path, "headers": sorted(headers), "status": status}
            with open(options.log, "a", encoding="utf-8") as log:
                print(json.dumps(line | vars(request.log)), file=log)
        self.send(status, reply)

    def send(self, status: int, reply: str | list[str]) -> None:
        self.send_response(status)
        kind = "application/json" if isinstance(reply, str) else "text/event-stream"
        self.send_header("content-type", kind)
        self.send_header("transfer-encoding", "chunked")
        if status == 500:
            self.send_header("x-should-retry", "false")
        self.end_headers()
        # Chunks end in the middle of events, as they do on a network.
        data = "".join(reply).encode()
        for start in range(0, len(data), 509):
            chunk = data[start : start + 509]
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, format: str, *args: object) -> None:
        pass


def respond(request: Request, body: bytes) -> tuple[int, str | list[str]]:
    try:
        return 200, answer(request, body)
    except Refused as error:
        refused = error
    except Exception as error:  # noqa: BLE001
        # Not a 400, which a client could mend its way around unnoticed.
        traceback.print_exc()
        refused = Refused(f"the stand-in could not answer: {error!r}", 500)
    request.log.error = refused.message
    return refused.status, error_body(request, refused)


open(options.log, "a", encoding="utf-8").close()
server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
base = PROVIDERS[options.provider].base
print(f"http://127.0.0.1:{server.server_port}{base}", flush=True)
sys.stdin.buffer.read()
