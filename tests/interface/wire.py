"""Both ends of gbpd's protocol at its present version, in numbers that no header supplies."""

import collections
import contextlib
import mmap
import os
import socket
import struct
import threading
import time

MAGIC, VERSION = 0x64706267, 2
SESSION, STATISTICS = 1, 2
WELCOME, WRONG_VERSION = 1, 3
PENDING, OK, INVALID_INPUT, UNSUPPORTED, BAD_SIGNATURE = 0, 1, 2, 8, 14

MESSAGE = struct.Struct("=3I")  # the magic, the version, and a purpose or a verdict
# A Format; items, the arena's size; and the offsets of in, arena, out and status.
COMMAND = struct.Struct("=11I")
DOORBELL, HEARTBEAT, SLOTS, SLOT_SIZE, SLOT_COUNT = 128, 192, 256, 64, 1024
ANSWER = COMMAND.size
PATIENCE = 60

Format = collections.namedtuple("Format", "id layout_version in_size out_size key_size")


def greet(address, purpose, version=VERSION, verdict=WELCOME):
    """Returns the socket on which the reply came, and the descriptors that came with it."""
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    ours.settimeout(PATIENCE)
    with theirs, socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as control:
        control.connect(address)
        socket.send_fds(control, [MESSAGE.pack(MAGIC, version, purpose)], [theirs.fileno()])
        reply, files, _, _ = socket.recv_fds(ours, 4096, 1)
    assert MESSAGE.unpack_from(reply) == (MAGIC, VERSION, verdict), reply
    return ours, files


class Client:
    def __init__(self, address):
        self.socket, (file,) = greet(address, SESSION)
        self.memory = mmap.mmap(file, 0)
        os.close(file)

    def close(self):
        self.socket.close()
        self.memory.close()

    def command(self, kernel, records, arena=b"", slot=0):
        """Returns the slot's answer, and each item's status and output."""
        at_in, at_arena, at_out, at_status = (n << 17 for n in (1, 2, 3, 4))
        memory, at_slot, count = self.memory, SLOTS + SLOT_SIZE * slot, len(records)
        for at, data in (at_in, b"".join(records)), (at_arena, arena), (at_status, bytes(count)):
            memory[at : at + len(data)] = data
        places = at_in, at_arena, at_out, at_status
        COMMAND.pack_into(memory, at_slot, *kernel, count, len(arena), *places)
        memory[at_slot + ANSWER] = PENDING
        memory[DOORBELL] = 1
        memory[slot // 8] = 1 << slot % 8
        self.socket.send(b"\0")
        limit = time.monotonic() + PATIENCE
        while memory[at_slot + ANSWER] == PENDING and time.monotonic() < limit:
            time.sleep(0.001)
        out_size = kernel.out_size
        outputs = (
            memory[at_out + i * out_size : at_out + (i + 1) * out_size] for i in range(count)
        )
        statuses = memory[at_status : at_status + count]
        return memory[at_slot + ANSWER], list(zip(statuses, outputs, strict=True))


class OtherDaemon:
    """Stands for a gbpd of another release, to one client.

    `outputs` has what it gives for each kernel id that it knows, and `refusal` is its answer to
    the rest. It notes each greeting, and the kernel id of each command.
    """

    def __init__(self, path, outputs=None, refusal=UNSUPPORTED, reply=None, statistics=b""):
        self.outputs, self.refusal, self.statistics = outputs or {}, refusal, statistics
        self.reply = reply or MESSAGE.pack(MAGIC, VERSION, WELCOME)
        self.greetings, self.asked = [], []
        self.listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.listener.bind(path)
        self.listener.listen()
        self.thread = threading.Thread(target=self.listen, daemon=True)

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.thread.join(PATIENCE)
        os.unlink(self.listener.getsockname())
        self.listener.close()

    def listen(self):
        while True:
            try:
                control, _ = self.listener.accept()
            except OSError:
                return
            with control:
                while (received := socket.recv_fds(control, 4096, 1))[0]:
                    self.greetings.append(received[0])
                    with socket.socket(fileno=received[1][0]) as peer:
                        self.answer(peer, MESSAGE.unpack(received[0])[2])

    def answer(self, peer, purpose):
        peer.settimeout(PATIENCE)
        if purpose == STATISTICS:
            with contextlib.suppress(BrokenPipeError):
                peer.send(self.reply)
                peer.send(self.statistics)
            return
        with open(os.memfd_create("session"), "r+b") as file:
            file.truncate(64 << 20)
            with mmap.mmap(file.fileno(), 0) as memory:
                socket.send_fds(peer, [self.reply], [file.fileno()])
                while peer.recv(1):
                    memory[DOORBELL] = 0
                    for slot in range(SLOT_COUNT):
                        if memory[slot // 8] >> slot % 8 & 1:
                            memory[slot // 8] ^= 1 << slot % 8
                            self.serve(memory, SLOTS + SLOT_SIZE * slot)

    def serve(self, memory, at_slot):
        kernel, *_, items, _, _, _, at_out, at_status = COMMAND.unpack_from(memory, at_slot)
        self.asked.append(kernel)
        if output := self.outputs.get(kernel):
            memory[at_out : at_out + items * len(output)] = items * output
            memory[at_status : at_status + items] = bytes([OK] * items)
        memory[at_slot + ANSWER] = OK if output else self.refusal
