"""What some rows need beside the server: Redis, and an issuer of tokens."""

import base64
import json
import socket
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer


def redis(stack):
    """Starts Redis on the load's core, and returns its URL."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    command = ["taskset", "-c", "1", "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
    process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
    stack.callback(process.kill)
    next(line for line in process.stdout if b"Ready to accept" in line)
    return f"redis://127.0.0.1:{port}"


def encoded(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def issuer(stack, key_file):
    """Serves one RSA key, and returns its URL and a token that it signed."""
    subprocess.check_call(["openssl", "genrsa", "-out", key_file, "2048"])
    modulus = subprocess.check_output(["openssl", "rsa", "-in", key_file, "-noout", "-modulus"], text=True)
    keys = json.dumps({"keys": [{"kty": "RSA", "e": "AQAB", "n": encoded(bytes.fromhex(modulus.split("=")[1]))}]})

    class Keys(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(f"HTTP/1.0 200 OK\r\n\r\n{keys}".encode())

    server = stack.enter_context(HTTPServer(("127.0.0.1", 0), Keys))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    stack.callback(server.shutdown)
    url = f"http://127.0.0.1:{server.server_port}"
    claims = {"iss": url, "aud": "http://localhost/api/mcp", "sub": "bench", "exp": int(time.time()) + 3600}
    signed = ".".join(encoded(json.dumps(part).encode()) for part in ({"alg": "RS256"}, claims))
    signature = subprocess.check_output(["openssl", "dgst", "-sha256", "-sign", key_file], input=signed.encode())
    return url, f"{signed}.{encoded(signature)}"
