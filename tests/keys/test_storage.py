"""No key is ever lost, and what a release has stored opens in every later one."""

import contextlib
import hashlib
import itertools
import os
import shutil
from pathlib import Path

from harness import GBPD, main, running_daemon
from held_keys import KeyTest, der_in

FIXTURE = Path(__file__).with_name("format-1")


class StorageTest(KeyTest):
    def faulty(self, fault):
        steps = self.folder / "steps"
        steps.unlink(missing_ok=True)
        preload = os.environ["GBP_TEST_FAULTS"]
        return {"LD_PRELOAD": preload, "GBP_TEST_FAULT": fault, "GBP_TEST_STEPS": str(steps)}

    def steps(self):
        return [name for name, _ in itertools.groupby(self.read("steps").decode().split())]

    def start_refusal(self):
        command = GBPD, "--backend", "host", "--socket", "other.sock", "--keys", self.keys
        return self.run_command(*command, succeeds=False).stderr

    def test_a_kill_or_a_full_disk_at_each_step_of_the_daemon(self):
        with self.daemon():
            old = self.hold("old")
        for fault in "kill", "full":
            for step in itertools.count(1):
                stem = f"{fault}{step}"
                name = self.make(stem)
                command = f"import {stem}.key --out {stem}.ref"
                with self.daemon(env=self.env | self.faulty(f"{fault} {step}")):
                    imported = self.key(command, succeeds=None)
                if imported.returncode == 0:
                    self.assertEqual(
                        self.steps(), ["mkostemp", "write", "fsync", "rename", "fsync"]
                    )
                    break
                self.assertIn("No space" if fault == "full" else "no reply", imported.stderr)
                self.assertFalse((self.folder / f"{stem}.ref").exists())

                with self.daemon(env=self.env | self.faulty(f"{fault} {step}")):
                    self.key(f"allow {old} --allow-user {step}", succeeds=None)
                with self.daemon():
                    self.assertEqual(list(self.keys.glob(".*")), [])
                    self.sign("old")
                    self.assertEqual(self.key(command).stdout.strip(), name)
                    self.sign(stem)
            self.assertGreater(step, 6)

    def test_a_kill_or_a_full_disk_at_each_step_of_the_command(self):
        self.start()
        for fault in "kill", "full":
            for step in itertools.count(1):
                stem = f"{fault}{step}"
                self.make(stem)
                command = f"import {stem}.key --out {stem}.ref"
                if (
                    self.key(command, succeeds=None, **self.faulty(f"{fault} {step}")).returncode
                    == 0
                ):
                    self.assertEqual(self.steps(), ["mkostemp", "write", "fsync", "link", "fsync"])
                    break
                self.key(command)
                self.sign(stem)
            self.assertGreater(step, 5)

    def test_the_first_format_opens_whole(self):
        shutil.copytree(FIXTURE, self.folder, dirs_exist_ok=True)
        before = {file.name: file.read_bytes() for file in self.keys.iterdir()}
        self.start()
        rows = {
            row["label"]: (row["type"], row["state"], row["for"]) for row in self.listed().values()
        }
        expected = {
            "ecdsa.ref": ("P-256", "active", "local:any"),
            "rsa.ref": ("RSA-2048", "active", "user:root,group:root,remote:front.example"),
            "retired.ref": ("P-384", "retired", "local:any"),
        }
        self.assertEqual(rows, expected)
        self.assertEqual(before, {file.name: file.read_bytes() for file in self.keys.iterdir()})
        self.key("restore retired.ref")
        for stem in "ecdsa", "rsa", "retired":
            self.sign(stem)

    def test_a_later_format_is_refused_and_left_alone(self):
        shutil.copytree(FIXTURE / "keys", self.keys)
        (self.keys / "format").write_text("gbp-key-folder: 2\n")
        self.assertIn("later release", self.start_refusal())

    def test_a_copy_of_the_folder_is_a_backup(self):
        with self.daemon():
            name = self.hold("site")
            self.assertIn("another gbpd", self.start_refusal())
            self.keys = shutil.copytree(self.keys, self.folder / "copy")
        self.keys.chmod(0o755)
        file = self.keys / f"{name}.pem"
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
        with self.daemon():
            self.sign("site")
        self.assertEqual(self.keys.stat().st_mode & 0o777, 0o700)

    def test_some_other_folder_is_refused(self):
        self.keys.mkdir(0o755)
        (self.keys / "notes").touch()
        self.assertIn("not a key folder", self.start_refusal())
        self.assertEqual(
            (self.keys.stat().st_mode & 0o777, os.listdir(self.keys)), (0o755, ["notes"])
        )

    def test_a_damaged_file_costs_only_its_key_and_is_kept(self):
        with self.daemon():
            cut, changed, _ = (
                self.keys / f"{self.hold(n)}.pem" for n in ("cut", "changed", "good")
            )
        cut.write_bytes(cut.read_bytes()[:-40])
        header = changed.read_bytes().partition(b"-----BEGIN")[0]
        changed.write_bytes(header + self.read("good.key"))
        with self.daemon():
            self.sign("good")
            self.assertIn("does not hold", self.sign("cut", succeeds=False))
            self.assertIn("cannot read its file", self.sign("changed", succeeds=False))
            for stem in "cut", "changed":
                self.key(f"import {stem}.key --out {stem}.ref")
                self.sign(stem)
            self.assertEqual(len(list(self.keys.glob("*.damaged"))), 2)
            self.key("retire cut.ref --now")
            self.key("purge cut.ref")
        self.assertEqual(list(self.keys.glob(f"{cut.stem}*")), [])

    def test_keys_come_from_systemds_credentials(self):
        with self.daemon():
            name = self.hold("site")
        credentials = self.folder / "credentials"
        credentials.mkdir()
        shutil.copy(self.keys / f"{name}.pem", credentials / "site")
        shutil.copy(self.folder / "site.key", credentials / "for-another-use")
        env = self.env | {"CREDENTIALS_DIRECTORY": str(credentials)}
        with running_daemon(self.socket, "--backend", "host", env=env):
            self.sign("site")
            self.assertEqual(list(self.listed()), [name])
            self.assertIn("credentials", self.refusal(f"retire {name} --now"))

    def test_ten_thousand_keys(self):
        """The others have made-up public keys, which nothing looks at before their first use."""
        with self.daemon():
            name = self.hold("site")
        text = (self.keys / f"{name}.pem").read_text()
        public = der_in(self.read("site.pub").decode())
        for _ in range(9999):
            other = public[:-32] + os.urandom(32)
            its_name = hashlib.sha256(other).hexdigest()
            its_text = text.replace(name, its_name).replace(public.hex(), other.hex())
            (self.keys / f"{its_name}.pem").write_text(its_text)
        with self.daemon() as daemon:
            self.sign("site")
            self.assertEqual(len(self.listed()), 10_000)
            with contextlib.suppress(PermissionError):
                pages = int(Path(f"/proc/{daemon.pid}/statm").read_text().split()[1])
                self.assertLess(pages * os.sysconf("SC_PAGESIZE"), 150 << 20)


if __name__ == "__main__":
    main()
