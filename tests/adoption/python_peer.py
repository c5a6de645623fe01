"""A program that knows nothing of gbp: one HTTPS request, after which it waits to be looked at."""

import http.server
import ssl
import sys
import urllib.request


class Hello(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Length", "6")
        self.end_headers()
        self.wfile.write(b"hello\n")

    def log_message(self, *_):
        pass


def serve():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("cert.pem", "key.pem")
    with http.server.HTTPServer(("127.0.0.1", 0), Hello) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        print(f"https://127.0.0.1:{server.server_port}/", flush=True)
        server.handle_request()


def fetch(url):
    secure = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile="cert.pem"))
    with urllib.request.build_opener(secure, urllib.request.ProxyHandler({})).open(url) as reply:
        print(reply.read().decode(), end="", flush=True)


if __name__ == "__main__":
    {"serve": serve, "fetch": fetch}[sys.argv[1]](*sys.argv[2:])
    sys.stdin.read()
