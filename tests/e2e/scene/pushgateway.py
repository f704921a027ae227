"""Takes pushes as a Pushgateway does, and logs each as one line of JSON."""

import json
import signal
import sys
from http.server import BaseHTTPRequestHandler
from socketserver import TCPServer


class Handler(BaseHTTPRequestHandler):
    def do_PUT(self):
        print(json.dumps(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


signal.signal(signal.SIGTERM, lambda *_: sys.exit())
TCPServer(("", 9091), Handler).serve_forever()
