"""A bundle's wrapping and blobs."""

from base64 import b64decode
from hashlib import sha256
from typing import Any
from zipfile import ZipFile

from blake3 import blake3
from chains import Json, Ledger, check_signature, need, parse

PAYLOAD_TYPE = "application/vnd.in-toto+json"
MANIFESTS = ["manifest-sha256.txt", "tagmanifest-sha256.txt"]
STATEMENT = "statement.dsse.json"


def blob_path(blob: str) -> str:
    return f"data/ledger/blobs/{blob[:2]}/{blob}"


class Bundle:
    """Opening one checks it."""

    def __init__(self, archive: ZipFile) -> None:
        self.archive = archive
        self.names = set(archive.namelist())
        signer, statement = self.open_statement()
        self.check_manifests(statement["subject"])
        self.predicate: Json = statement["predicate"]
        self.own = self.ledger("data/ledger")
        first, last = self.own.catalog[0], self.own.catalog[-1]
        head = {"id": first["id"], "head": last["id"], "length": len(self.own.catalog)}
        need(signer == self.own.keys[-1], "another key signed the statement")
        need(head.items() <= self.predicate["ledger"].items(), "another catalog")
        need(self.own.size == head["length"], "the checkpoint is behind the catalog")
        ledgers = {first["id"]: self.own}
        for pin in (
            e["body"] for e in self.own.catalog if e["kind"] == "bundle.imported"
        ):
            if pin["ledger"] not in ledgers:
                ledgers[pin["ledger"]] = self.ledger(
                    f"data/ledger/imports/{pin['ledger']}"
                )
            pinned = ledgers[pin["ledger"]].catalog[pin["length"] - 1]
            need(pinned["id"] == pin["head"], "an imported ledger has forked")
        streams = [s for ledger in ledgers.values() for s in ledger.streams.values()]
        self.entries = sum(len(stream.entries) for stream in streams)
        self.entries += sum(len(ledger.catalog) for ledger in ledgers.values())
        self.check_blobs(
            [
                entry
                for ledger in ledgers.values()
                for stream in ledger.streams.values()
                if not ledger.is_only_for_amendment(stream)
                for entry in stream.entries
            ]
        )

    def open_statement(self) -> tuple[str, Json]:
        envelope = parse(self.archive.read(STATEMENT))
        payload, [signed] = b64decode(envelope["payload"]), envelope["signatures"]
        start = f"DSSEv1 {len(PAYLOAD_TYPE)} {PAYLOAD_TYPE} {len(payload)} ".encode()
        signature = b64decode(signed["sig"])
        check_signature(signed["keyid"], start + payload, signature, "the statement")
        statement = parse(payload)
        need(
            statement["predicateType"] == "urn:scoreproof:bundle:v1", "unknown version"
        )
        return signed["keyid"], statement

    def check_manifests(self, subjects: list[Json]) -> None:
        digests = [(one["digest"]["sha256"], one["name"]) for one in subjects]
        need([name for _, name in digests] == MANIFESTS, "it signs other manifests")
        for manifest in MANIFESTS:
            lines = self.archive.read(manifest).decode().splitlines()
            digests += [(line[:64], line[66:]) for line in lines]
        listed = sorted({name for _, name in digests} | {STATEMENT})
        need(
            listed == sorted(self.archive.namelist()),
            "the manifests list other members",
        )
        for digest, name in digests:
            need(self.hash(name, sha256()) == digest, f"{name} is not as it was signed")

    def hash(self, name: str, hasher: Any) -> str:
        with self.archive.open(name) as member:
            while piece := member.read(1 << 20):
                hasher.update(piece)
        return str(hasher.hexdigest())

    def ledger(self, folder: str) -> Ledger:
        def read(path: str) -> bytes | None:
            name = f"{folder}/{path}"
            return self.archive.read(name) if name in self.names else None

        return Ledger(read)

    def check_blobs(self, entries: list[Json]) -> None:
        for name in self.names:
            if name.startswith("data/ledger/blobs/"):
                blob = self.hash(name, blake3())
                need(name == blob_path(blob), f"{name} is a changed blob")
        named = {blob for entry in entries for blob in entry["blobs"]}
        named |= {
            e["body"]["plan"] for e in self.own.catalog if e["kind"] == "plan.made"
        }
        for body in (
            entry["body"] for entry in entries if entry["kind"] != "record.event"
        ):
            rows = self.tree(body["tree"]) if "tree" in body else []
            named |= {row["blob"] for row in rows if row["kind"] == "file"}
        for stream in self.own.streams.values():
            if stream.included and stream.kind == "run":
                task = parse(self.blob(stream.purpose["task"]))
                named |= evaluator_only(task) | set(task["prompts"].values())
        for blob in named - {kept["blob"] for kept in self.predicate["withheld"]}:
            need(blob_path(blob) in self.names, f"blob {blob} is missing")

    def blob(self, blob: str) -> bytes:
        need(blob_path(blob) in self.names, f"blob {blob} is needed, and is not here")
        return self.archive.read(blob_path(blob))

    def tree(self, blob: str) -> list[Json]:
        return [parse(line) for line in self.blob(blob).splitlines()]


def evaluator_only(task: Json) -> set[str]:
    files = [*task["held_back"].values(), *task["paper_derived"], task["wording"]]
    return {*files, *(call["rubric"] for call in task["calls"])}
