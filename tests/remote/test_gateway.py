"""The gateway's service, as a client in another language sees it."""

import concurrent.futures
import contextlib
import hashlib
import os
import queue
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from pathlib import Path

from authority import Authority
from deployment import free_port, wait_until
from harness import GBP, GBPD, main, running_daemon
from held_keys import KeyTest, der_in

ROOT = Path(__file__).resolve().parents[2]
SYSTEM_PYTHON = "/usr/bin/python3"

try:
    import grpc
    from google import protobuf  # noqa: F401
except ImportError:
    if sys.executable != SYSTEM_PYTHON and os.path.exists(SYSTEM_PYTHON):  # it has Debian's modules
        os.execv(SYSTEM_PYTHON, [SYSTEM_PYTHON, "-B", *sys.argv])
    print("skipped: needs Python's grpc and protobuf")
    sys.exit(77)

GENERATED = tempfile.TemporaryDirectory()
subprocess.run(
    [
        *("protoc", f"-I{ROOT}/apps/remote/proto/gbp/v1", "signer.proto"),
        *(f"--{kind}_out={GENERATED.name}" for kind in ("python", "grpc")),
        f"--plugin=protoc-gen-grpc={shutil.which('grpc_python_plugin')}",
    ],
    check=True,
)
sys.path.append(GENERATED.name)
import signer_pb2 as pb  # noqa: E402
import signer_pb2_grpc  # noqa: E402

Code = grpc.StatusCode
GATEWAY = GBP + "-gateway"
MESSAGE = b"hello"
SERVING, NOT_SERVING = b"\x08\x01", b"\x08\x02"


class Stream:
    def __init__(self, stub):
        self.requests = queue.SimpleQueue()
        self.responses = stub.SignBatches(iter(self.requests.get, None))

    def send(self, items):
        self.requests.put(pb.BatchRequest(items=items))

    def ask(self, items):
        self.send(items)
        return next(self.responses).items

    def close(self):
        self.requests.put(None)
        self.responses.cancel()


class GatewayTest(KeyTest):
    def setUp(self):
        super().setUp()
        self.stack = contextlib.ExitStack()
        self.addCleanup(self.stack.close)
        self.gbpd = self.start(backend="auto")
        self.authority = Authority(self.folder / "ours")
        self.address, self.http = (f"127.0.0.1:{free_port()}" for _ in range(2))
        self.tls = self.authority.issue("gateway", "IP:127.0.0.1")
        command = GATEWAY, "--listen", self.address, "--metrics", self.http, *self.tls
        self.gateway = self.stack.enter_context(self.background(*command))
        self.assertIn("listening on", self.gateway.stdout.readline())
        self.stub = signer_pb2_grpc.SignerStub(self.channel("front"))
        (self.folder / "message").write_bytes(MESSAGE)

    def channel(self, name, authority=None, **options):
        issuer = authority or self.authority
        files = issuer.issue(name, f"DNS:{name}", trusting=self.authority, **options)[1::2]
        credentials = grpc.ssl_channel_credentials(*(file.read_bytes() for file in files[::-1]))
        own_connection = ("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)
        return self.stack.enter_context(
            grpc.secure_channel(self.address, credentials, own_connection)
        )

    def stream(self, stub=None):
        return self.stack.enter_context(contextlib.closing(Stream(stub or self.stub)))

    def share(self, stem, kind="P-256", clients=("front",)):
        options = " ".join(f"--allow-remote {name}" for name in clients)
        return bytes.fromhex(self.hold(stem, kind, options))

    def code_of(self, call, request):
        try:
            call(request, timeout=60)
        except grpc.RpcError as error:
            return error.code()
        return Code.OK

    def verify(self, stem, signature, options="-digest sha256"):
        (self.folder / "made").write_bytes(signature)
        self.openssl(
            f"pkeyutl -verify -rawin -pubin -inkey {stem}.pub -sigfile made -in message {options}"
        )

    def get(self, path):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://{self.http}{path}") as response:
            return response.read().decode()

    def test_each_scheme_alone_and_in_a_batch(self):
        rsa, ec, ed = self.share("rsa", "RSA-2048"), self.share("ec"), self.share("ed", "ED25519")
        sha384 = {"hash": pb.HASH_SHA384, "digest": hashlib.sha384(MESSAGE).digest()}
        pss = "-digest sha384 -pkeyopt rsa_padding_mode:pss -pkeyopt rsa_pss_saltlen:48"
        cases = [
            ("ec", pb.SignRequest(key=ec, message=MESSAGE), "-digest sha256"),
            ("ec", pb.SignRequest(key=ec, **sha384), "-digest sha384"),
            ("rsa", pb.SignRequest(key=rsa, message=MESSAGE), "-digest sha256"),
            ("rsa", pb.SignRequest(key=rsa, scheme=pb.SCHEME_RSA_PSS, **sha384), pss),
            ("ed", pb.SignRequest(key=ed, message=MESSAGE), ""),
        ]
        batch = self.stream().ask([request for _, request, _ in cases])
        for (stem, request, options), item in zip(cases, batch, strict=True):
            self.verify(stem, self.stub.Sign(request).signature, options)
            self.verify(stem, item.signature, options)
        found = self.stub.GetPublicKey(pb.PublicKeyRequest(key=rsa))
        self.assertEqual(
            (found.public_key, found.type), (der_in(self.read("rsa.pub").decode()), "RSA-2048")
        )

    def test_the_example(self):
        name = self.share("site").hex()
        command = [sys.executable, "-B", ROOT / "examples/remote_sign.py", self.address]
        command += [name, "message", *self.authority.issue("front", "DNS:front")]
        env = {"PYTHONPATH": GENERATED.name, "no_proxy": "127.0.0.1"}
        self.verify("site", bytes.fromhex(self.run_command(*command, **env).stdout))
        self.key(f"retire {name} --now")
        self.assertIn("retired", self.run_command(*command, succeeds=False, **env).stderr)

    def test_a_bad_item_fails_alone(self):
        key, ed = self.share("site"), self.share("ed", "ED25519")
        good = pb.SignRequest(key=key, message=MESSAGE)
        bad = [
            (pb.SignRequest(key=key.hex().encode(), message=MESSAGE), Code.INVALID_ARGUMENT),
            (pb.SignRequest(key=bytes(32), message=MESSAGE), Code.PERMISSION_DENIED),
            (pb.SignRequest(key=key), Code.INVALID_ARGUMENT),
            (pb.SignRequest(key=key, digest=bytes(65)), Code.INVALID_ARGUMENT),
            (pb.SignRequest(key=key, digest=bytes(5000)), Code.INVALID_ARGUMENT),
            (pb.SignRequest(key=ed, digest=bytes(32)), Code.INVALID_ARGUMENT),
            (pb.SignRequest(key=key, message=bytes((1 << 20) + 1)), Code.INVALID_ARGUMENT),
            (pb.SignRequest(key=key, message=MESSAGE, hash=99), Code.INVALID_ARGUMENT),
            (pb.SignRequest(key=key, message=MESSAGE, scheme=-1), Code.INVALID_ARGUMENT),
            (
                pb.SignRequest(key=key, message=MESSAGE, scheme=pb.SCHEME_ML_DSA),
                Code.INVALID_ARGUMENT,
            ),
            (pb.SignRequest(key=key, message=MESSAGE, token=bytes(32)), Code.PERMISSION_DENIED),
        ]
        stream = self.stream()
        first, *items, last = stream.ask([good, *(request for request, _ in bad), good])
        for (request, code), item in zip(bad, items, strict=True):
            self.assertEqual((item.code, item.signature), (code.value[0], b""), item)
            self.assertEqual(self.code_of(self.stub.Sign, request), code)
        for item in first, last, stream.ask([good] * 512)[-1]:
            self.verify("site", item.signature)
        self.assertEqual(len(stream.ask([])), 0)
        with self.assertRaises(grpc.RpcError) as refused:
            stream.ask([good] * 513)
        self.assertEqual(refused.exception.code(), Code.INVALID_ARGUMENT)
        huge = pb.SignRequest(key=key, message=bytes(4 << 20))
        self.assertEqual(self.code_of(self.stub.Sign, huge), Code.RESOURCE_EXHAUSTED)

    def test_a_certificate_decides_and_allows_nothing_by_default(self):
        local, shared = self.share("local", clients=()), self.share("shared")
        other = signer_pb2_grpc.SignerStub(self.channel("other"))
        for stub, key in (self.stub, local), (other, shared):
            request = pb.SignRequest(key=key, message=MESSAGE)
            self.assertEqual(self.code_of(stub.Sign, request), Code.PERMISSION_DENIED)
            self.assertEqual(
                self.code_of(stub.GetPublicKey, pb.PublicKeyRequest(key=key)),
                Code.PERMISSION_DENIED,
            )
        self.assertEqual(self.code_of(self.stub.Sign, request), Code.OK)

        anonymous = grpc.ssl_channel_credentials(self.authority.certificate.read_bytes())
        for channel in (
            self.channel("front", Authority(self.folder / "theirs")),
            self.channel("front", days=-1),
            grpc.secure_channel(self.address, anonymous),
            grpc.insecure_channel(self.address),
        ):
            with channel:
                self.assertEqual(
                    self.code_of(signer_pb2_grpc.SignerStub(channel).Sign, request),
                    Code.UNAVAILABLE,
                )

        self.key(f"allow {shared.hex()} --allow-remote other")
        self.assertEqual(self.code_of(other.Sign, request), Code.OK)
        wait_until(lambda: self.code_of(self.stub.Sign, request) == Code.PERMISSION_DENIED)

    def test_new_certificates_are_taken_up_and_no_stream_is_dropped(self):
        request = pb.SignRequest(key=self.share("site"), message=MESSAGE)
        stream = self.stream()
        stream.ask([request])
        self.authority = Authority(self.folder / "ours")
        self.authority.issue("gateway", "IP:127.0.0.1")
        wait_until(
            lambda: (
                self.code_of(signer_pb2_grpc.SignerStub(self.channel("front")).Sign, request)
                == Code.OK
            ),
            pause=0.3,
        )
        self.verify("site", stream.ask([request])[0].signature)

    def test_overload_is_refused_at_once_and_starves_nobody_else(self):
        request = pb.SignRequest(
            key=self.share("site", clients=("front", "other")), message=MESSAGE
        )
        streams = [self.stream() for _ in range(256)]
        for stream in streams:
            stream.ask([])
        self.assertEqual(self.code_of(self.stub.Sign, request), Code.RESOURCE_EXHAUSTED)
        other = signer_pb2_grpc.SignerStub(self.channel("other"))
        self.assertEqual(self.code_of(other.Sign, request), Code.OK)

        slow = pb.SignRequest(key=self.share("slow", "P-521"), message=MESSAGE)
        for stream in streams[:24]:
            stream.send([slow] * 512)
        wait_until(lambda: 'outcome="overloaded"} 0' not in self.get("/metrics"))
        self.assertEqual(self.code_of(other.Sign, request), Code.OK)
        codes = {item.code for stream in streams[:24] for item in next(stream.responses).items}
        self.assertEqual(codes, {0, Code.RESOURCE_EXHAUSTED.value[0]})

    def peak_kib(self):
        status = Path(f"/proc/{self.gateway.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1])

    def test_a_compressed_message_is_refused_and_never_unpacked(self):
        request = pb.SignRequest(key=self.share("site"), message=bytes(64 << 20))
        before = self.peak_kib()
        batch = pb.BatchRequest(items=[request])
        refusal = grpc.RpcError, "(?s)UNIMPLEMENTED.*is disabled"
        for compression in grpc.Compression.Gzip, grpc.Compression.Deflate:
            with self.assertRaisesRegex(*refusal):
                self.stub.Sign(request, compression=compression)
            with self.assertRaisesRegex(*refusal):
                next(self.stub.SignBatches(iter([batch]), compression=compression))
        self.assertLess(self.peak_kib() - before, 32 << 10)

    def test_a_batch_of_too_many_items_is_refused_before_it_is_decoded(self):
        send = self.channel("front").stream_stream("/gbp.v1.Signer/SignBatches")
        before = self.peak_kib()
        for message, cause in (
            (b"\x0a\x00" * (2 << 20), "512 items"),
            (b"\x0a\x05", "cannot be read"),
        ):
            with self.assertRaisesRegex(grpc.RpcError, cause):
                next(send(iter([message])))
        self.assertLess(self.peak_kib() - before, 64 << 10)

    def front_end(self, *more_hosts):
        """Starts a daemon that forwards, and returns the variables by which a client finds it."""
        socket, hosts = str(self.folder / "front.sock"), (self.address, *more_hosts)
        options = "--backend", "host", "--upstream", ",".join(hosts)
        self.stack.enter_context(
            running_daemon(socket, *options, *self.authority.issue("front", "DNS:front"))
        )
        ready = f'gbpd_upstream_ready{{host="{hosts[-1]}"}}'
        wait_until(lambda: self.metric(ready, socket) == 1)
        return {"GBP_SOCKET": socket}

    def test_an_idle_front_end_stays_connected_and_counts_refusals(self):
        self.share("site")
        self.share("private", clients=("other",))
        env = self.front_end()
        for _ in range(8):
            time.sleep(0.5)
            self.assertEqual(
                self.metric(f'gbpd_upstream_ready{{host="{self.address}"}}', env["GBP_SOCKET"]), 1
            )
        self.sign("site", **env)
        self.assertIn("does not list", self.sign("private", succeeds=False, **env))
        self.assertEqual(
            self.metric('gbpd_held_refusals_total{reason="not_for_this_host"}', env["GBP_SOCKET"]),
            1,
        )

    def test_a_host_that_lacks_the_key_does_not_speak_for_one_that_is_slow(self):
        self.share("site")
        socket, address = self.folder / "empty.sock", f"127.0.0.1:{free_port()}"
        self.stack.enter_context(
            running_daemon(socket, "--backend", "host", "--keys", self.folder / "none")
        )
        self.stack.enter_context(
            self.background(GATEWAY, "--socket", socket, "--listen", address, *self.tls)
        )
        env = self.front_end(address)
        self.sign("site", **env)
        self.gbpd.send_signal(signal.SIGSTOP)
        with concurrent.futures.ThreadPoolExecutor() as pool:
            signed = pool.submit(self.sign, "site", **env)
            try:
                failures = f'gbpd_upstream_failures_total{{host="{self.address}"}}'
                wait_until(lambda: self.metric(failures, env["GBP_SOCKET"]))
            finally:
                self.gbpd.send_signal(signal.SIGCONT)
            signed.result()

    def test_batches_use_the_sessions_that_gbpd_has_room_for(self):
        batch = [pb.SignRequest(key=self.share("site"), message=MESSAGE)] * 8
        stream = self.stream()
        for room in 4, 2:
            self.gbpd.kill()
            self.gbpd.wait()
            self.gbpd = self.start("--max-clients", str(room), backend="auto")
            wait_until(lambda: stream.ask(batch)[0].code == 0)
            for _ in range(12):
                self.assertEqual({item.code for item in stream.ask(batch)}, {0})
            self.assertEqual(self.metric("gbpd_clients"), room)
            # Signing one by one would have left a connection open, with its thread.
            self.assertEqual(min(self.threads_for_calls() for _ in range(10)), 0)

    def threads_for_calls(self):
        time.sleep(0.05)
        names = []
        for file in Path(f"/proc/{self.gbpd.pid}/task").glob("*/comm"):
            with contextlib.suppress(OSError):  # the thread has ended
                names.append(file.read_text())
        return names.count("gbpd-call\n")

    def test_a_front_end_ends_a_stream_that_it_no_longer_uses(self):
        self.share("site")
        env = self.front_end()
        for _ in range(3):
            self.sign("site", **env)
        wait_until(lambda: "gbp_gateway_calls 0\n" in self.get("/metrics"))
        self.sign("site", **env)
        failures = f'gbpd_upstream_failures_total{{host="{self.address}"}}'
        self.assertEqual(self.metric(failures, env["GBP_SOCKET"]), 0)

    def test_health_follows_the_daemon(self):
        request = pb.SignRequest(key=self.share("site"), message=MESSAGE)
        check = self.channel("probe").unary_unary("/grpc.health.v1.Health/Check")
        self.assertEqual((check(b""), self.get("/healthz")), (SERVING, "ok\n"))
        self.stream().ask([request] * 2)
        self.gbpd.kill()
        self.gbpd.wait()
        wait_until(lambda: check(b"") == NOT_SERVING)
        self.assertRaisesRegex(urllib.error.HTTPError, "503", self.get, "/healthz")
        self.start(backend="auto")
        wait_until(lambda: check(b"") == SERVING)
        self.assertEqual([item.code for item in self.stream().ask([request] * 2)], [0, 0])

        names = set(re.findall(r"^# TYPE (\w+)", self.get("/metrics"), re.MULTILINE))
        listed = re.findall(
            r"^\| `(gbp_gateway_\w+)`", (ROOT / "docs/settings.md").read_text(), re.MULTILINE
        )
        self.assertEqual(names, set(listed))
        self.gateway.terminate()
        self.assertEqual(self.gateway.wait(60), 0, self.gateway.stdout.read())

    def test_what_keeps_either_end_from_starting_is_named(self):
        other_key = self.authority.issue("other", "DNS:other")[3]
        listen = GATEWAY, "--listen", f"127.0.0.1:{free_port()}"
        front_end = GBPD, "--socket", "front.sock", "--upstream"
        for command, status, cause in (
            (listen, 2, "--tls-certificate is required"),
            ((GATEWAY, *self.tls), 2, "--listen is required"),
            ((GATEWAY, "--listen", "7443", *self.tls), 2, "is not like"),
            ((GATEWAY, "--listen", self.address, *self.tls), 1, "cannot listen"),
            ((*listen, *self.tls[:3], other_key, *self.tls[4:]), 1, "is not the key of"),
            ((*listen, *self.tls[:5], "message"), 1, "has no certificate"),
            ((*front_end, self.address), 2, "--tls-"),
            ((*front_end, "somewhere", *self.tls), 1, "HOST:PORT"),
            ((*front_end, self.address, *self.tls[:5], "absent"), 1, "No such file"),
        ):
            refused = self.run_command(*command, succeeds=False)
            self.assertEqual(refused.returncode, status, refused.stderr)
            self.assertIn(cause, refused.stderr)

    def test_only_the_two_ends_load_grpc(self):
        (module,) = Path(GBP).parent.parent.glob("lib*/**/ossl-modules/gbp.so")
        for program in GBP, GBPD, module:
            self.assertNotRegex(self.run_command("ldd", program).stdout, "grpc|protobuf")


if __name__ == "__main__":
    main()
