"""Edits model files, as docs/models.md describes them."""

import hashlib
import json


def split_at_checksum(content):
    start = content.index(b'"sha256":"') + 10
    return content[:start], content[start + 64 :]


def checksum_of(content):
    return hashlib.sha256(b"".join(split_at_checksum(content))).hexdigest()


def changed_model(source, path, change):
    """`change` is given the header and the arrays' bytes."""
    content = source.read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    header, data = json.loads(content[8:start]), bytearray(content[start:])
    change(header, data)
    encoded = json.dumps(header, separators=(",", ":")).encode()
    content = len(encoded).to_bytes(8, "little") + encoded + data
    path.write_bytes(checksum_of(content).encode().join(split_at_checksum(content)))
    return path


def with_setting(card=None, **settings):
    def change(header, _):
        metadata = header["__metadata__"]
        metadata["settings"] = json.dumps(json.loads(metadata["settings"]) | settings)
        if card:
            metadata["card"] = json.dumps(card)

    return change
