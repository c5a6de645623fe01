#!/usr/bin/env python3
"""Checks that each folder includes only what docs/architecture.md allows it."""

import re
import sys
from collections import Counter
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
    "cuda kernels": "backends/cuda/kernels",
    "cuda": "backends/cuda",
    "hip": "backends/hip",
    "multibuffer": "backends/multibuffer",
    "registry": "backends/registry",
    "util": "adapters/openssl_util",
    "held": "adapters/held_keys",
    "asio": "adapters/asio",
    "api": "adapters/openssl_api",
    "loadgen": "adapters/openssl_loadgen",
    "provider": "adapters/openssl_provider",
    "gbpd": "apps/gbpd",
    "remote": "apps/remote",
    "http": "apps/metrics_server",
    "apps": "apps",
    "bench": "bench",
    "proxy": "examples/tls_proxy",
    "examples": "examples",
}

# Headers from outside the project, by the first pattern that matches.
OUTSIDE = {
    "lockfree": r"boost/lockfree/",
    "openssl": r"openssl/",
    "asio library": r"(boost/)?asio[/.]",
    "cuda toolkit": r"cuda",
    "rocm": r"hip/",
    "crypto_mb": r"crypto_mb/",
    "cli11": r"CLI/",
    "grpc": r"grpcpp/|absl/|google/protobuf/|gbp/v1/",
    "beast": r"boost/beast/",
    "benchmark": r"benchmark/",
    "device-safe": r"(array|bit|cstddef|cstdint|cstring|initializer_list|new|span|string_view"
    r"|type_traits)$",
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
    "cuda kernels": CORE | {"gpu", "cuda", "crypto"},
    "hip": CORE | {"gpu", "ops", "rocm"},
    "multibuffer": CORE | {"ops", "crypto", "crypto_mb"},
    "registry": PUBLIC,
    "util": {"openssl", "device-safe", "system"},
    "held": CORE | {"ops", "daemon", "util", "openssl"},
    "asio": CORE | {"asio library"},
    "api": PUBLIC | {"registry", "util", "held", "openssl"},
    "loadgen": PUBLIC | {"util", "openssl"},
    "provider": PUBLIC | {"registry", "util", "held", "openssl"},
    "apps": PUBLIC | {"registry", "util", "held", "api", "loadgen", "openssl", "cli11"},
    "gbpd": PUBLIC | {"registry", "util", "held", "api", "openssl", "cli11", "http"},
    "remote": PUBLIC | {"gbpd", "held", "http", "openssl", "cli11", "grpc"},
    "http": CORE | {"asio library", "beast"},
    "bench": PUBLIC
    | {"registry", "util", "loadgen", "api", "openssl", "benchmark", "cuda toolkit", "crypto_mb"}
    | {"cli11", "remote", "held", "grpc"},
    "proxy": {"openssl", "device-safe", "system"},
    "examples": PUBLIC | {"api", "asio", "asio library", "openssl", "cuda toolkit"},
}

# These use the library, and may include only those headers of `detail` that DETAILS lists. gbpd is
# not among them, as it is the other half of a back end.
USERS = {"util", "loadgen", "provider", "apps", "bench", "examples"}


def details(folder: str, names: str) -> set[str]:
    return {f"gbp/{folder}{name}.hpp" for name in names.split()}


PROTOCOL = details("detail/daemon_", "control_socket protocol")
DETAILS = {
    "provider": PROTOCOL
    | details("detail/os/", "descriptor log no_cancellation prefetch private_descriptor")
    | details("detail/os/", "process wiped")
    | details("detail/engine/", "worker_pool")
    | details("ops/detail/", "builtin facts kat/hex mlkem_cpu rsa_padding"),
    "apps": PROTOCOL | details("ops/detail/", "builtin facts") | {"gbp/detail/os/printable.hpp"},
    "loadgen": details("detail/os/", "thread"),
}


def stacked(*folders: str) -> dict[str, set[str]]:
    """Folders from the bottom up, each of which may include all those before it."""
    return {folder: set(folders[:index]) for index, folder in enumerate(folders)}


# For each component that is divided into folders: which other folders of it each may include. A
# folder may always include the ones that hold it, and a file beside the folders may include all.
BELOW_ENGINE = {"os", "batch", "cpu", "backend"}
ARITHMETIC = {"util", "bn", "random", "hash"}
FOLDERS = {
    "include/gbp/detail": stacked("os", "batch", "cpu", "backend")
    | {
        "queue": {"os"},
        "engine": BELOW_ENGINE | {"queue"},
        "device_span": {"os", "batch"},
        "conformance": BELOW_ENGINE,
        "routing": {"os"},
        "metrics": {"os"},
    },
    "include/gbp/crypto": stacked("util", "bn", "random", "hash")
    | dict.fromkeys(("aes", "ec", "rsa", "lattice"), ARITHMETIC)
    | {"hybrid": {"ec", "lattice"}},
    "adapters/openssl_provider": stacked(
        *("config", "glue", "process", "async", "devices", "offload", "context", "keys"),
        "algorithms",
    )
    | {"algorithms/kem": {"algorithms/curve25519"}},  # a hybrid KEM has a curve's part
    "apps/remote": {"gateway": {"common"}, "upstream": {"common"}},
    "apps/gbpd": stacked("service", "keys", "signing", "client", "net"),
}
# A back end runs batches, and never learns how they were gathered.
BACK_ENDS = {"host", "kernels", "gpu", "daemon", "cuda", "hip", "multibuffer", "registry"}
NOT_FOR_BACK_ENDS = re.compile(r"gbp/(detail/(engine|queue|routing)/|dispatcher\.hpp)")
MOST_FILES_IN_A_FOLDER = 25
PRODUCT = ("include", "backends", "adapters", "apps")

# A rival of a built-in kernel is made of the same parts, and one header chooses the vendor.
SEE_INSIDE = {
    *ROOT.glob("bench/tensor_*.cu*"),
    ROOT / "backends/gpu/include/gbp/gpu_kernel.cuh",
}

SEARCH_PATH = [ROOT / "include", *ROOT.glob("backends/*/include"), *ROOT.glob("adapters/*/include")]
SEARCH_PATH += [ROOT / component for component in (*FOLDERS, "bench/common/include")]
SEARCH_PATH += [ROOT / "adapters/openssl_api", *ROOT.glob("apps/*")]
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
    """Whether a file includes another of its component from a folder that FOLDERS forbids."""
    for component, allowed in FOLDERS.items():
        top = ROOT / component
        found = [f / header for f in (top, ROOT / "include") if (f / header).is_file()]
        if not includer.is_relative_to(top) or not found or not found[0].is_relative_to(top):
            continue
        own, other = includer.relative_to(top).parent, found[0].relative_to(top).parent
        if not own.parts or (other.parts and own.is_relative_to(other)):
            return False
        usable = allowed.get(own.parts[0], set()) | allowed.get(str(own), set())
        return not any(other.is_relative_to(folder) for folder in usable)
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
        elif own in BACK_ENDS and NOT_FOR_BACK_ENDS.match(header):
            yield f"{place}: a back end may not include {header}"


def crowded_folders(files: list[Path]) -> Iterator[str]:
    for folder, count in Counter(path.parent.relative_to(ROOT) for path in files).items():
        if folder.parts[0] in PRODUCT and count > MOST_FILES_IN_A_FOLDER:
            yield f"{folder}: {count} files; divide it by job"


def main() -> int:
    tops = {folder.split("/")[0] for folder in LAYERS.values()}
    suffixes = {".hpp", ".cpp", ".cu", ".cuh"}
    files = sorted(p for top in tops for p in (ROOT / top).rglob("*") if p.suffix in suffixes)
    found = [complaint for path in files for complaint in complaints(path)]
    found += crowded_folders(files)
    print(*found, f"{len(files)} files checked, {len(found)} problems", sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
