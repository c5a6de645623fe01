"""Both ends of gbpd's protocol as first released, in numbers that no header supplies."""

import contextlib
import mmap
import os
import socket
import struct
import threading
import time

MAGIC, VERSION = 0x64706267, 1
SESSION, STATISTICS = 1, 2
WELCOME = 1
PENDING, OK, INVALID_INPUT, UNSUPPORTED, BAD_SIGNATURE = 0, 1, 2, 8, 14

MESSAGE = struct.Struct("=3I")  # the magic, the version, and a purpose or a verdict
ORDER = struct.Struct("=7I")  # operation, items, arena's size; in, arena, out, status
RUNG, HEARTBEAT, DESKS, DESK_SIZE, DESK_COUNT = 128, 192, 256, 64, 1024
ANSWER = ORDER.size
PATIENCE = 60


def greet(address, purpose):
    """Returns the socket on which the welcome came, and the descriptors that came with it."""
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    ours.settimeout(PATIENCE)
    with theirs, socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as lobby:
        lobby.connect(address)
        socket.send_fds(lobby, [MESSAGE.pack(MAGIC, VERSION, purpose)], [theirs.fileno()])
        reply, files, _, _ = socket.recv_fds(ours, 4096, 1)
    assert MESSAGE.unpack_from(reply) == (MAGIC, VERSION, WELCOME), reply
    return ours, files


class Client:
    def __init__(self, address):
        self.socket, (file,) = greet(address, SESSION)
        self.memory = mmap.mmap(file, 0)
        os.close(file)

    def close(self):
        self.socket.close()
        self.memory.close()

    def order(self, operation, records, out_size, arena=b"", desk=0):
        """Returns the desk's answer, and each item's status and output."""
        at_in, at_arena, at_out, at_status = (n << 17 for n in (1, 2, 3, 4))
        memory, at_desk, count = self.memory, DESKS + DESK_SIZE * desk, len(records)
        for at, data in (at_in, b"".join(records)), (at_arena, arena), (at_status, bytes(count)):
            memory[at : at + len(data)] = data
        places = at_in, at_arena, at_out, at_status
        ORDER.pack_into(memory, at_desk, operation, count, len(arena), *places)
        memory[at_desk + ANSWER] = PENDING
        memory[RUNG] = 1
        memory[desk // 8] = 1 << desk % 8
        self.socket.send(b"\0")
        limit = time.monotonic() + PATIENCE
        while memory[at_desk + ANSWER] == PENDING and time.monotonic() < limit:
            time.sleep(0.001)
        outputs = (
            memory[at_out + i * out_size : at_out + (i + 1) * out_size] for i in range(count)
        )
        statuses = memory[at_status : at_status + count]
        return memory[at_desk + ANSWER], list(zip(statuses, outputs, strict=True))


class OtherDaemon:
    """Stands for a gbpd of another release, to one client.

    `outputs` has what it gives for each operation that it knows, and `refusal` is its answer to
    the rest. It notes each greeting, and the operation of each order.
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
                lobby, _ = self.listener.accept()
            except OSError:
                return
            with lobby:
                while (received := socket.recv_fds(lobby, 4096, 1))[0]:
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
                    memory[RUNG] = 0
                    for desk in range(DESK_COUNT):
                        if memory[desk // 8] >> desk % 8 & 1:
                            memory[desk // 8] ^= 1 << desk % 8
                            self.serve(memory, DESKS + DESK_SIZE * desk)

    def serve(self, memory, at_desk):
        operation, items, _, _, _, at_out, at_status = ORDER.unpack_from(memory, at_desk)
        self.asked.append(operation)
        if output := self.outputs.get(operation):
            memory[at_out : at_out + items * len(output)] = items * output
            memory[at_status : at_status + items] = bytes([OK] * items)
        memory[at_desk + ANSWER] = OK if output else self.refusal
