"""Runs a test program against a gbpd of its own: with_daemon.py BACKEND DEVICES PROGRAM..."""

import os
import subprocess
import sys
import tempfile

from harness import NoBackend, running_daemon


def main():
    backend, devices, *program = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        socket = os.path.join(folder, "gbpd.sock")
        options = ["--backend", backend, "--devices", devices]
        if os.environ.get("GBP_TEST_HOLDS_KEYS"):
            options += ["--keys", os.path.join(folder, "keys")]
        with running_daemon(socket, *options) as daemon:
            # The host back end takes long over a batch, and over a full stock.
            slow = {"GBP_DEADLINE": "60s", "GBP_STOCK_MEMORY": "128K"} if backend == "host" else {}
            env = os.environ | slow | {"GBP_SOCKET": socket, "GBP_TEST_BACKEND": "daemon"}
            env["GBP_TEST_DAEMON"] = backend
            status = subprocess.run(program, env=env, check=False).returncode
            daemon.terminate()
            return status or daemon.wait(60)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except NoBackend as absence:
        print(f"skipped: {absence}")
        sys.exit(77)
