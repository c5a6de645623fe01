"""Other people's figures and the card's ceilings, from bench/peers.json."""

import json
from dataclasses import dataclass
from pathlib import Path

from .model import Table, rounded

FILE = Path(__file__).resolve().parents[2] / "bench/peers.json"


@dataclass(frozen=True)
class Peer:
    name: str
    processor: str  # "gpu" or "cpu"
    kind: str  # "measured" or "quoted"
    hardware: str
    note: str
    millions: dict[str, float]  # a second, by operation
    ms_for_256: dict[str, float]
    scale: float = 1  # from its hardware to ours

    def rate(self, operation: str) -> float:
        return self.millions[operation] * self.scale

    def shown(self, operation: str) -> str:
        return str(self.millions[operation]) if self.scale == 1 else rounded(self.rate(operation))


@dataclass(frozen=True)
class Ceiling:
    unit: str  # the part of the card that sets it
    cost: float  # of one operation, in what that part counts
    derivation: str

    @property
    def millions(self) -> float:
        return float(_data["units_a_second"][self.unit]) / self.cost / 1e6


_data = json.loads(FILE.read_text(encoding="utf-8"))
PEERS = [Peer(**({"ms_for_256": {}} | peer)) for peer in _data["peers"]]
CEILINGS = {operation: Ceiling(**one) for operation, one in _data["ceilings"].items()}
BUS_CEILINGS: dict[str, float] = _data["bus_gigabytes_a_second"]
HANDSHAKE_CEILINGS: dict[str, str] = _data["speedup_with_free_arithmetic"]


def best(processor: str, operation: str) -> Peer | None:
    able = [peer for peer in PEERS if peer.processor == processor and operation in peer.millions]
    return max(able, key=lambda peer: peer.rate(operation), default=None)


def quickest(operation: str) -> Peer | None:
    able = [peer for peer in PEERS if operation in peer.ms_for_256]
    return min(able, key=lambda peer: peer.ms_for_256[operation], default=None)


def tables() -> list[Table]:
    peers = [[peer.name, peer.kind, peer.hardware, peer.note] for peer in PEERS]
    ceilings = [
        [
            f"`{operation}`",
            f"{rounded(_data['units_a_second'][one.unit] / 1e9)} billion {one.unit}",
            f"{one.cost:,}: {one.derivation}",
        ]
        for operation, one in CEILINGS.items()
    ]
    return [
        Table("peers", ["Code", "Figures are", "Hardware", "Source and method"], peers),
        Table("ceilings", ["Operation", "The card does, a second", "One needs"], ceilings),
    ]
