"""Signed entries, the catalog with its streams, and the checkpoint."""

import json
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from hashlib import sha256
from typing import Any

from blake3 import blake3
from signatures import holds

Json = dict[str, Any]
FIELDS = {"v", "stream", "seq", "prev", "time", "signer", "kind", "body", "blobs"}


class Failed(Exception):
    """The bundle breaks the format."""


def need(condition: object, fault: str) -> None:
    if not condition:
        raise Failed(fault)


def unique(pairs: list[tuple[str, Any]]) -> Json:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a key appears twice")
    return dict(pairs)


def parse(text: bytes | str) -> Any:
    return json.loads(text, object_pairs_hook=unique, parse_float=Decimal)


def check_signature(key: str, message: bytes, signature: bytes, what: str) -> None:
    is_good = holds(bytes.fromhex(key), message, signature)
    need(is_good, f"the signature of {what} does not hold")


def chain(data: bytes, name: str) -> Iterator[Json]:
    """Each entry, with its `id` added. Whether its signer is the right one is left open."""
    *lines, rest = data.split(b"\n")
    need(not rest, f"{name} ends inside a line")
    previous = None
    for seq, line in enumerate(lines):
        what = f"entry {seq} of {name}"
        frame = line[:8] + line[96:106] + line[-1:]
        need(frame == b'{"sig":"","entry":}' and len(line) < 65535, f"{what}: no entry")
        stored = line[106:-1]
        digest = blake3(stored, derive_key_context="scoreproof entry v1").digest()
        entry = parse(stored)
        need(entry.keys() == FIELDS and entry["v"] == 1, f"{what} is not of version 1")
        signature = b64decode(line[8:96], validate=True)
        message = b"scoreproof entry v1\0" + digest
        check_signature(entry["signer"], message, signature, what)
        place = entry["stream"], entry["seq"], entry["prev"]
        need(place == (name, seq, previous), f"{what} does not link to the one before")
        previous = digest.hex()
        yield {**entry, "id": previous}


def merkle_root(leaves: list[bytes]) -> bytes:
    if len(leaves) == 1:
        return sha256(b"\0" + leaves[0]).digest()
    split = 1 << (len(leaves) - 1).bit_length() - 1
    halves = merkle_root(leaves[:split]) + merkle_root(leaves[split:])
    return sha256(b"\1" + halves).digest()


@dataclass
class Stream:
    id: str
    key: str
    kind: str
    purpose: Json
    # The number of the catalog entry that opened it.
    opened: int
    seal: Json | None = None
    included: bool = False
    entries: list[Json] = field(default_factory=list)

    def bodies(self, kind: str) -> list[Json]:
        return [entry["body"] for entry in self.entries if entry["kind"] == kind]


class Ledger:
    def __init__(self, read: Callable[[str], bytes | None]) -> None:
        self.catalog = list(chain(read("catalog.jsonl") or b"", "catalog"))
        created = [e["seq"] for e in self.catalog if e["kind"] == "ledger.created"]
        need(created == [0], "a catalog starts with its one `ledger.created`")
        self.origin: str = self.catalog[0]["body"]["origin"]
        self.keys: list[str] = [self.catalog[0]["signer"]]
        self.streams: dict[str, Stream] = {}
        self.amendments = [e for e in self.catalog if e["kind"] == "judge.amended"]
        for entry in self.catalog:
            self.apply(entry)
        self.size = self.check_checkpoint((read("checkpoint") or b"").decode())
        for stream in self.streams.values():
            data = read(f"streams/{stream.id}.jsonl")
            if data is not None:
                self.load(stream, data)

    def apply(self, entry: Json) -> None:
        body, what = entry["body"], f"entry {entry['seq']} of the catalog"
        need(entry["signer"] == self.keys[-1], f"{what} has the wrong signer")
        if entry["kind"] == "key.rotated":
            message = b"scoreproof rotation v1\0" + bytes.fromhex(entry["prev"])
            check_signature(body["key"], message, b64decode(body["proof"]), "a new key")
            self.keys.append(body["key"])
        elif entry["kind"] == "stream.opened":
            [(kind, purpose)] = body["purpose"].items()
            self.streams[entry["id"]] = Stream(
                entry["id"], body["key"], kind, purpose, entry["seq"]
            )
        elif entry["kind"] == "stream.sealed":
            need(not self.streams[body["stream"]].seal, f"{what} is a second seal")
            self.streams[body["stream"]].seal = entry

    def load(self, stream: Stream, data: bytes) -> None:
        entries = stream.entries = list(chain(data, stream.id))
        stream.included, what = True, f"stream {stream.id}"
        need(all(e["signer"] == stream.key for e in entries), f"{what}: wrong signer")
        seals = [entry["seq"] for entry in entries if entry["kind"] == "seal"]
        need(seals in ([], [len(entries) - 1]), f"{what} goes on past its seal")
        if stream.seal:
            seal, head = stream.seal["body"], entries[-1]["id"] if entries else None
            whole = (seal["length"], seal["head"]) == (len(entries), head)
            ended = seals or seal["ending"] == "interrupted"
            need(whole and ended, f"{what} does not end where its seal says")

    def is_only_for_amendment(self, stream: Stream) -> bool:
        """Whether it is a superseded evaluation whose run is not here."""
        cited = stream.purpose["run"]["stream"] if stream.kind == "evaluation" else ""
        run = self.streams.get(cited)
        return (
            run is not None
            and not run.included
            and any(
                entry["seq"] > stream.opened
                and entry["body"]["task"] == run.purpose["task"]
                and entry["body"]["replaces"] == stream.purpose["judge"]
                for entry in self.amendments
            )
        )

    def key_id(self, key: str) -> bytes:
        return sha256(self.origin.encode() + b"\n\1" + bytes.fromhex(key)).digest()[:4]

    def policy_keys(self) -> set[str]:
        """Every spelling under which a policy's `log` line may name this ledger."""
        tagged = {
            key: b64encode(b"\1" + bytes.fromhex(key)).decode() for key in self.keys
        }
        named = {f"{self.origin}+{self.key_id(k).hex()}+{t}" for k, t in tagged.items()}
        return named | set(self.keys)

    def check_checkpoint(self, note: str) -> int:
        text, _, signatures = note.rpartition("\n\n")
        origin, size, root = text.split("\n")[:3]
        covered = self.catalog[: int(size)]
        need(0 < int(size) == len(covered), "the checkpoint is ahead of the catalog")
        expected = merkle_root([bytes.fromhex(entry["id"]) for entry in covered])
        need((origin, b64decode(root)) == (self.origin, expected), "the catalog forked")
        key = self.keys[sum(entry["kind"] == "key.rotated" for entry in covered)]
        start = f"— {origin} "
        lines = [line for line in signatures.split("\n") if line.startswith(start)]
        decoded = [b64decode(line.removeprefix(start)) for line in lines]
        ours = [line[4:] for line in decoded if line[:4] == self.key_id(key)]
        need(ours, "the ledger's key has not signed the checkpoint")
        for signature in ours:
            check_signature(key, f"{text}\n".encode(), signature, "the checkpoint")
        return len(covered)
