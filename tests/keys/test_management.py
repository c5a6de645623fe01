"""`gbp key`, and who may use and manage a key."""

import os
import shutil
import stat
import unittest
from pathlib import Path

from harness import GBP, OPENSSL, main, running_daemon
from held_keys import KeyTest, der_in

MEMBER, OTHER, GROUP, TEAM = 64002, 64003, 64004, 64005


class CommandsTest(KeyTest):
    def setUp(self):
        super().setUp()
        self.gbpd = self.start()

    def test_import_leaves_its_input_and_puts_no_secret_in_the_reference(self):
        self.make("site", "ED25519")
        before = self.read("site.key"), (self.folder / "site.key").stat().st_mtime_ns
        name = self.key("import site.key --out site.ref").stdout.strip()
        self.assertEqual(
            before, (self.read("site.key"), (self.folder / "site.key").stat().st_mtime_ns)
        )
        seed = der_in(before[0].decode())[-32:]
        self.assertNotIn(seed[:8], der_in(self.read("site.ref").decode()))
        stored = self.keys / f"{name}.pem"
        for path, mode in (self.keys, 0o700), (stored, 0o600), (self.folder / "site.ref", 0o600):
            self.assertEqual(stat.S_IMODE(path.stat().st_mode), mode)
        self.assertEqual(self.openssl(f"pkey -in {stored}").stdout.encode(), before[0])

    def test_no_file_is_replaced_and_an_import_can_be_repeated(self):
        name = self.hold("site")
        self.make("other")
        reference, key = self.read("site.ref"), self.read("other.key")
        for out in "site.ref", "other.key":
            self.assertIn("replaces no file", self.refusal(f"import other.key --out {out}"))
        self.assertIn("No such file", self.refusal("import other.key --out absent/other.ref"))
        self.key("import site.key --out site.ref")
        self.key("import site.key --out again.ref")
        self.key(f"reference {name[:8]} --out third.ref")
        self.assertEqual({self.read(f"{n}.ref") for n in ("site", "again", "third")}, {reference})
        self.assertEqual((self.read("other.key"), list(self.listed())), (key, [name]))
        self.assertIn("gbp key allow", self.refusal("import site.key --out x --allow-user root"))
        self.assertEqual(list(self.folder.glob(".gbp-*")), [])

    def test_keys_in_other_forms_and_files_that_are_none(self):
        name = self.make("site")
        self.openssl("pkey -in site.key -aes128 -passout pass:abcd -out locked")
        self.openssl("pkey -in site.key -outform DER -out der")
        self.openssl("pkey -in site.key -traditional -out traditional")
        (self.folder / "password").write_bytes(b"abcd\r\n")
        for file in "locked --password-file password", "der", "traditional":
            self.assertEqual(self.key(f"import {file} --out site.ref").stdout.strip(), name)
        self.make("exchange", "X25519")
        (self.folder / "empty").touch()
        for file, cause in (
            ("locked", "--password-file"),
            ("locked --password-file site.pub", "password is wrong"),
            ("site.pub", "no private key"),
            ("site.ref", "reference already"),
            ("exchange.key", "this is none"),
            ("empty", "is empty"),
            ("absent", "No such file"),
            ("/dev/zero", "1 MiB"),
        ):
            self.assertIn(cause, self.refusal(f"import {file} --out new.ref"))
        self.assertFalse((self.folder / "new.ref").exists())

    def test_a_stored_key_takes_its_clients_to_another_daemon(self):
        name = self.hold("site", options="--allow-user root --allow-remote front1,front2")
        other = self.folder / "other.sock"
        with running_daemon(other, "--backend", "host", "--keys", self.folder / "other"):
            self.key(f"import keys/{name}.pem --out site.ref --socket {other}")
            self.assertIn(
                "user:root,remote:front1,remote:front2", self.key(f"list --socket {other}").stdout
            )

    def test_generate(self):
        for options, kind in ("", "P-256"), ("--type rsa-2048", "RSA-2048"):
            name = self.key(f"generate --out {kind}.ref {options}").stdout.strip()
            self.with_gbp(f"pkey -in {kind}.ref -pubout -out {kind}.pub")
            self.sign(kind)
            row = self.listed()[name]
            self.assertEqual((row["type"], row["label"]), (kind, f"{kind}.ref"))

    def test_a_label_stays_text(self):
        label = 'état: "retired" $(x) -----BEGIN'
        name = self.key("generate --out a.ref --label", label).stdout.strip()
        self.assertEqual(self.listed()[name]["label"], label)
        self.assertIn("control", self.refusal("generate --out b.ref --label", "a\nstate: retired"))
        self.assertIn("240 bytes", self.refusal("generate --out b.ref --label", "a" * 241))

    def test_retiring_can_be_undone_until_the_purge_and_each_change_is_logged(self):
        name = self.hold("site")
        self.sign("site")
        self.assertIn("only a retired", self.refusal(f"purge {name}"))
        self.key(f"retire {name}")
        self.assertIn("retired", self.sign("site", succeeds=False))
        self.assertIn("gbp key restore", self.refusal("import site.key --out site.ref"))
        self.key("restore site.ref")
        self.sign("site")
        row = self.listed()[name]
        self.assertEqual((row["state"], row["signatures"], row["refusals"]), ("active", "2", "1"))
        self.assertEqual(self.metric('gbpd_held_refusals_total{reason="retired"}'), 1)
        self.key(f"retire {name} --now")
        self.key(f"purge {name}")
        self.assertEqual([file.name for file in self.keys.iterdir()], ["format"])
        self.assertIn("does not hold", self.sign("site", succeeds=False))
        self.assertIn("no key named", self.refusal(f"restore {name}"))
        self.assertIn("first 8", self.refusal("retire site"))

        self.gbpd.terminate()
        log = [line.split(": ")[2] for line in self.gbpd.stderr if name in line]
        verbs = "added", "retired", "restored", "retired", "purged"
        self.assertEqual([line.split(" by user")[0] for line in log], list(verbs))

    def test_a_daemon_without_a_folder_and_no_daemon_say_so(self):
        other = self.folder / "other.sock"
        self.assertIn("not listening", self.refusal(f"list --socket {other}"))
        with running_daemon(other, "--backend", "host"):
            for action in "list", "generate --out a.ref":
                self.assertIn("--keys", self.refusal(f"{action} --socket {other}"))

    def test_one_command_reaches_several_hosts(self):
        """A script takes the place of ssh, and a socket in this folder that of each host."""
        ssh = self.folder / "ssh"
        ssh.write_text("#!/bin/sh\nGBP_SOCKET=$3.sock exec $4\n")
        (self.folder / "gbpctl").symlink_to(GBP)
        ssh.chmod(0o755)
        self.env["PATH"] = f"{self.folder}:{self.env['PATH']}"
        second = "--backend", "host", "--keys", self.folder / "second"
        name = self.make("site")
        command = "import site.key --out site.ref --host gbpd,second"
        for attempt in command, "generate --out new.ref --host gbpd,second":
            self.assertIn("nothing was stored", self.refusal(attempt))
        self.assertEqual(self.listed(), {})
        self.key("import site.key --out site.ref")
        self.assertIn("not done on second", self.refusal(command))
        with running_daemon(self.folder / "second.sock", *second):
            self.key("import site.key --out again.ref --host second,gbpd")
            self.assertEqual(self.read("again.ref"), self.read("site.ref"))
            for host in "gbpd", "second":
                self.sign("site", GBP_SOCKET=f"{host}.sock")
            self.key(f"retire {name} --now --host gbpd,second")
            self.assertEqual(self.key("list --host gbpd,second").stdout.count("retired"), 2)


@unittest.skipUnless(os.geteuid() == 0 and shutil.which("setpriv"), "needs root and setpriv")
class UsersTest(KeyTest):
    with_provider = ("bin/gbp", "run", "--", OPENSSL)

    def setUp(self):
        super().setUp()
        # Other users may be unable to reach the build.
        self.folder.chmod(0o755)
        build = Path(GBP).parent.parent
        for program in Path(GBP), *build.glob("lib*/**/ossl-modules/gbp.so"):
            copy = self.folder / program.relative_to(build)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(program, copy)
        self.state_home.chmod(0o755)
        self.start("--group", str(GROUP))

    def as_user(self, user, *groups):
        state = self.state_home / str(user)
        state.mkdir(0o755, exist_ok=True)
        os.chown(state, user, user)
        listed = ",".join(map(str, (GROUP, *groups)))
        ids = f"--reuid={user}", f"--regid={user}", f"--groups={listed}"
        return "setpriv", *ids, "env", f"XDG_STATE_HOME={state}"

    def test_each_key_has_its_own_list(self):
        name = self.hold("site", options=f"--allow-user {MEMBER} --allow-group {TEAM}")
        (self.folder / "site.ref").chmod(0o644)
        self.sign("site", *self.as_user(MEMBER))
        self.sign("site", *self.as_user(OTHER, TEAM))
        self.assertIn("not among", self.sign("site", *self.as_user(OTHER), succeeds=False))
        self.key(f"allow {name} --allow-user {OTHER}")
        self.assertIn("not among", self.sign("site", *self.as_user(MEMBER), succeeds=False))
        self.assertEqual(self.listed()[name]["for"], f"user:{OTHER}")
        self.assertEqual(self.key(f"allow {name}", succeeds=False).returncode, 2)
        self.assertIn('no user "no one"', self.refusal(f"allow {name} --allow-user", "no one"))
        self.assertIn("--anyone", self.refusal(f"allow {name} --allow-remote front"))
        self.assertEqual(self.listed()[name]["for"], f"user:{OTHER}")
        self.key(f"allow {name} --anyone")
        self.sign("site", *self.as_user(MEMBER))

    def test_a_client_may_not_manage_keys(self):
        name = self.hold("site", options=f"--allow-user {MEMBER}")
        for action in "list", f"retire {name} --now", f"allow {name} --anyone":
            command = *self.as_user(MEMBER), "bin/gbp", "key", *action.split()
            self.assertIn("only root", self.run_command(*command, succeeds=False).stderr)
        self.assertEqual(self.listed()[name]["state"], "active")


if __name__ == "__main__":
    main()
