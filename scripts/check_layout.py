#!/usr/bin/env python3
"""Checks that each folder includes only what docs/architecture.md allows it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# A file belongs to the first layer whose folder holds it.
LAYERS = {
    "base": "include/gbp/base",
    "crypto": "include/gbp/crypto",
    "ops": "include/gbp/ops",
    "framework": "include/gbp",
    "host": "backends/host",
    "kernels": "backends/gpu/kernels",
    "gpu": "backends/gpu",
    "daemon": "backends/daemon",
    "cuda": "backends/cuda",
    "hip": "backends/hip",
    "multibuffer": "backends/multibuffer",
    "support": "adapters/openssl_support",
    "provider": "adapters/openssl_provider",
    "gbpd": "apps/gbpd",
    "apps": "apps",
    "bench": "bench",
    "proxy": "examples/tls_proxy",
    "examples": "examples",
}

# Headers from outside the project, by the first pattern that matches.
OUTSIDE = {
    "lockfree": r"boost/lockfree/",
    "openssl": r"openssl/",
    "cuda toolkit": r"cuda",
    "rocm": r"hip/",
    "crypto_mb": r"crypto_mb/",
    "cli11": r"CLI/",
    "benchmark": r"benchmark/",
    "device-safe": r"(array|bit|cstddef|cstdint|cstring|new|span|string_view|type_traits)$",
    "system": r"(arpa/|linux/|netinet/|sanitizer/|sys/|sys/platform/)?\w+(\.h)?$",
}

CORE = {"base", "framework", "device-safe", "system"}
PUBLIC = CORE | {"ops", "host", "gpu", "cuda", "hip", "multibuffer", "daemon"}
ALLOWED = {
    "base": {"device-safe"},
    "crypto": {"base", "device-safe"},
    "framework": CORE | {"lockfree"},
    "ops": CORE | {"crypto"},
    "host": CORE,
    "kernels": CORE | {"gpu", "crypto"},
    "gpu": CORE,
    "daemon": CORE | {"ops"},
    "cuda": CORE | {"gpu", "cuda toolkit"},
    "hip": CORE | {"gpu", "ops", "rocm"},
    "multibuffer": CORE | {"ops", "crypto", "crypto_mb"},
    "support": PUBLIC | {"openssl"},
    "provider": PUBLIC | {"support", "openssl"},
    "apps": PUBLIC | {"support", "openssl", "cli11"},
    "gbpd": PUBLIC | {"support", "cli11"},
    "bench": PUBLIC | {"support", "openssl", "benchmark", "cuda toolkit", "crypto_mb"},
    "proxy": {"openssl", "device-safe", "system"},
    "examples": PUBLIC,
}

# gbpd is the other half of a back end. Of the library's users, only these see into `detail`.
USERS = {"support", "provider", "apps", "bench", "examples"}
PLUMBING = {
    f"gbp/detail/os/{name}.hpp" for name in ("descriptor", "log", "prefetch", "process", "wiped")
}
PLUMBING |= {
    f"gbp/ops/detail/{name}.hpp" for name in ("builtin", "kat/hex", "mlkem_cpu", "rsa_padding")
}
PROTOCOL = {f"gbp/detail/daemon_{name}.hpp" for name in ("control_socket", "protocol")}
GUEST = ("no_cancellation", "private_descriptor")
DETAILS = {
    "provider": PLUMBING
    | PROTOCOL
    | {"gbp/detail/engine/worker_pool.hpp"}
    | {f"gbp/detail/os/{name}.hpp" for name in GUEST},
    "apps": PROTOCOL,
    "bench": {"gbp/detail/bare_launch.hpp"},
    "support": {
        "gbp/detail/loaded_hip.hpp",
        "gbp/detail/os/thread.hpp",
        "gbp/ops/detail/builtin.hpp",
    },
}

# The folders inside a component, from the bottom up. Each may include those before it, and a file
# beside the folders may include them all.
FOLDERS = {
    "adapters/openssl_provider": (
        *("config", "glue", "process", "async", "devices", "offload", "context", "keys"),
        "algorithms",
    ),
    "apps/gbpd": ("service", "client", "net"),
}
# No algorithm includes another, except that a hybrid KEM has a curve's part.
ALGORITHMS_THAT_USE_ANOTHER = {("kem", "curve25519")}

# A rival of a built-in kernel is made of the same parts, and one header chooses the vendor.
SEE_INSIDE = {
    *ROOT.glob("bench/tensor_*.cu*"),
    *ROOT.glob("bench/fp64_*"),
    ROOT / "backends/gpu/include/gbp/gpu_kernel.cuh",
}

SEARCH_PATH = [ROOT / "include", *ROOT.glob("backends/*/include"), *ROOT.glob("adapters/*/include")]
SEARCH_PATH += [ROOT / component for component in FOLDERS]
INCLUDE = re.compile(r'\s*#\s*include\s*[<"](.+?)[>"]')


def layer_of(path: Path) -> str:
    folders = LAYERS.items()
    return next((name for name, folder in folders if path.is_relative_to(ROOT / folder)), "unknown")


def layer_of_header(header: str, includer: Path) -> str:
    for folder in (includer.parent, *SEARCH_PATH):
        if (folder / header).is_file():
            return layer_of((folder / header).resolve())
    return next((name for name, start in OUTSIDE.items() if re.match(start, header)), "unknown")


def goes_against_folders(header: str, includer: Path) -> bool:
    """Whether one file of a component includes another from a folder that is not below its own."""
    for component, folders in FOLDERS.items():
        top = ROOT / component
        if not includer.is_relative_to(top) or not (top / header).is_file():
            continue
        own, other = includer.relative_to(top).parent.parts, Path(header).parent.parts
        if not own or own == other or (own[-1], *other[1:]) in ALGORITHMS_THAT_USE_ANOTHER:
            return False
        return not other or folders.index(other[0]) >= folders.index(own[0])
    return False


def complaints(path: Path) -> Iterator[str]:
    own = layer_of(path)
    for number, line in enumerate(path.read_text().splitlines(), start=1):
        if not (found := INCLUDE.match(line)):
            continue
        header = found[1]
        place = f"{path.relative_to(ROOT)}:{number}"
        other = layer_of_header(header, path)
        if path in SEE_INSIDE:
            continue
        if other != own and other not in ALLOWED.get(own, set()):
            yield f"{place}: {own} may not include {header} ({other})"
        elif own in USERS and "/detail/" in header and header not in DETAILS.get(own, set()):
            yield f"{place}: {own} may not include {header} (detail)"
        elif goes_against_folders(header, path):
            yield f"{place}: {path.parent.name} may not include {header} (not below it)"


def main() -> int:
    tops = {folder.split("/")[0] for folder in LAYERS.values()}
    suffixes = {".hpp", ".cpp", ".cu", ".cuh"}
    files = sorted(p for top in tops for p in (ROOT / top).rglob("*") if p.suffix in suffixes)
    found = [complaint for path in files for complaint in complaints(path)]
    print(*found, f"{len(files)} files checked, {len(found)} forbidden includes", sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
