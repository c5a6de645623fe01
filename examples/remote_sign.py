#!/usr/bin/env python3
"""Signs a file with a key that a gateway's machine holds, and prints the signature in hexadecimal.

It needs Python's gRPC, and these two modules made from gbp's definition of the service:

    protoc -I /usr/share/gbp/proto/gbp/v1 --python_out=. --grpc_out=. \\
        --plugin=protoc-gen-grpc=/usr/bin/grpc_python_plugin signer.proto
"""

import argparse
import sys
from pathlib import Path

import grpc
import signer_pb2
import signer_pb2_grpc


def main() -> None:
    parser = argparse.ArgumentParser(description="Signs a file through gbp-gateway.")
    parser.add_argument("gateway", help="HOST:PORT")
    parser.add_argument("key", type=bytes.fromhex, help="its name, all 64 digits")
    parser.add_argument("file", type=Path)
    for name in "ca", "certificate", "key":
        parser.add_argument(f"--tls-{name}", type=Path, required=True)
    options = parser.parse_args()

    credentials = grpc.ssl_channel_credentials(
        root_certificates=options.tls_ca.read_bytes(),
        private_key=options.tls_key.read_bytes(),
        certificate_chain=options.tls_certificate.read_bytes(),
    )
    request = signer_pb2.SignRequest(key=options.key, message=options.file.read_bytes())
    with grpc.secure_channel(options.gateway, credentials) as channel:
        try:
            response = signer_pb2_grpc.SignerStub(channel).Sign(request, timeout=10)
        except grpc.RpcError as error:
            sys.exit(f"{error.code().name}: {error.details()}")
    print(response.signature.hex())


if __name__ == "__main__":
    main()
