"""A real HTTPS server on loopback that speaks as the vendors do, and refuses what they refuse."""

import json
import ssl
import struct
import threading
from base64 import b64encode
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from zlib import crc32

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.llm.wire import ANTHROPIC, GEMINI, OPENAI, RESPONSES

TOKEN = "issued-placeholder-token"
ANSWER = "`add_tax` multiplies by one plus the rate [shop/tax.py:11-12]."
_READ = {"name": "add_tax"}


class Refused(Exception):
    pass


def responses(body):
    kinds = [item.get("type") for item in body["input"]]
    if "max_tokens" in body or "messages" in body:
        raise Refused("Unknown parameter.")
    if any(i.get("type") == "reasoning" and "encrypted_content" not in i for i in body["input"]):
        raise Refused("Items are not persisted when `store` is set to false.")
    if kinds.count("function_call") != kinds.count("function_call_output"):
        raise Refused("No tool output found for function call.")
    if body.get("tool_choice") != "auto":
        return [RESPONSES.text(ANSWER), RESPONSES.end(None)]
    return [
        RESPONSES.item(type="reasoning", id="rs_1", summary=[], encrypted_content="c2Vh"),
        RESPONSES.item(type="function_call", call_id="a", name="read", arguments=json.dumps(_READ)),
        RESPONSES.end(None),
    ]


def chat_completions(body):
    if "max_tokens" in body:
        raise Refused("'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
    if body.get("tools") and body.get("reasoning_effort") != "none":
        raise Refused(
            "Function tools with reasoning_effort are not supported in /v1/chat/completions. "
            "To use function tools, use /v1/responses or set reasoning_effort to 'none'."
        )
    return [OPENAI.text(ANSWER), OPENAI.end("stop")]


def gemini(body):
    for parts in (content["parts"] for content in body["contents"]):
        if "functionResponse" in parts[0] and "text" in parts[-1]:
            raise Refused("Requests ending with a model turn are not supported.")
        if "functionCall" in parts[-1] and "thoughtSignature" not in parts[-1]:
            raise Refused("Function call is missing a thought_signature.")
    if "tools" not in body or "toolConfig" in body:
        return [GEMINI.text(ANSWER), GEMINI.end("STOP")]
    part = {"functionCall": {"name": "read", "args": _READ}, "thoughtSignature": "c2Vh"}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}}]}, GEMINI.end("STOP")]


def claude_in_a_cloud(body):
    if "model" in body or "anthropic_version" not in body:
        raise Refused("Malformed input request.")
    return [ANTHROPIC.text(ANSWER), ANTHROPIC.end("end_turn")]


_APIS = {
    "/responses": responses,
    "/chat/completions": chat_completions,
    ":streamGenerateContent": gemini,
    ":streamRawPredict": claude_in_a_cloud,
    "/invoke-with-response-stream": claude_in_a_cloud,
}


def _sse(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


def _aws_frame(event):
    headers = b"".join(
        bytes([len(name)]) + name + b"\7" + struct.pack(">H", len(value)) + value
        for name, value in ((b":message-type", b"event"), (b":event-type", b"chunk"))
    )
    payload = json.dumps({"bytes": b64encode(json.dumps(event).encode()).decode()}).encode()
    lengths = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    frame = lengths + struct.pack(">I", crc32(lengths)) + headers + payload
    return frame + struct.pack(">I", crc32(frame))


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path.endswith("/openid-configuration"):
            base = f"https://{self.headers['Host']}/adfs"
            places = {f"{name}_endpoint": f"{base}/{name}" for name in ("authorization", "token")}
            return self._json(200, places | {"issuer": base})
        return self._json(404, {})

    def do_POST(self):
        sent = self.rfile.read(int(self.headers["Content-Length"]))
        path = self.path.partition("?")[0]
        if path.endswith("/token"):
            if b"revoked" in sent:
                return self._json(400, {"error": "invalid_grant", "error_description": "Revoked"})
            return self._json(200, {"access_token": TOKEN, "expires_in": 3600})
        body = json.loads(sent)
        self.server.calls.append(SimpleNamespace(path=path, headers=self.headers, body=body))
        api = next((api for ending, api in _APIS.items() if path.endswith(ending)), None)
        if api is None or "wrong" in self.headers.get("Authorization", ""):
            return self._json(401 if api else 404, {"error": {"message": "No."}})
        try:
            events = api(body)
        except Refused as refusal:
            return self._json(400, {"error": {"code": 400, "message": str(refusal)}})
        if path.endswith("-stream"):
            return self._send(200, "application/vnd.amazon.eventstream", map(_aws_frame, events))
        return self._send(200, "text/event-stream", map(_sse, events))

    def log_message(self, *_):
        pass

    def _json(self, status, value):
        self._send(status, "application/json", [json.dumps(value).encode()])

    def _send(self, status, kind, parts):
        data = b"".join(parts)
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


@contextmanager
def serving(folder):
    """The server has `url`, `calls`, and the file of its `certificate`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.url, server.calls = f"https://localhost:{server.server_port}", []
        server.certificate = folder / "localhost.pem"
        server.certificate.write_bytes(_self_signed())
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(server.certificate)
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def _self_signed():
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name, day = x509.Name.from_rfc4514_string("CN=localhost"), timedelta(days=1)
    hosts = x509.SubjectAlternativeName([x509.DNSName("localhost"), x509.DNSName("models.test")])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    certificate = builder.add_extension(hosts, critical=False).sign(key, hashes.SHA256())
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    return certificate.public_bytes(pem) + key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, plain
    )
