"""A second verifier of scoreproof bundles, written from docs/format.md.

    python3 verify/python BUNDLE.zip POLICY

It checks the manifests, every signature, link, seal and blob, and the checkpoint. Then it
reads the raw replies, folds the scores and compares them with those that the bundle states.
It does not check the protocol or witnesses, so it never says "verified". The scores go to
stdout as JSON, and the verdict to stderr. It exits 0 if they hold, 1 if anything fails, and
3 if there was no score to check.
"""

import json
import sys
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from bundle import Bundle
from chains import Failed, need
from scores import all_scores
from wrapped import wrapped_scores


def main(bundle_path: str, policy_path: str) -> None:
    bundle = Bundle(ZipFile(bundle_path))
    lines = [line.split() for line in Path(policy_path).read_text().splitlines()]
    trusted = {words[1] for words in lines if words[:1] == ["log"]}
    earlier = {head for words in lines if words[:1] == ["#earlier"] for head in words}
    need(
        trusted & bundle.own.policy_keys()
        or bundle.own.catalog[-1]["id"][:32] in earlier,
        "the policy names no key of this ledger",
    )
    found = {**all_scores(bundle), "wrapped": wrapped_scores(bundle)}
    for kind, rows in found.items():
        key = "slot" if kind == "workflows" else "run"
        given = {json.dumps(row[key], sort_keys=True): row for row in rows}
        for claim in bundle.predicate["scores"].get(kind, []):
            row = given.get(json.dumps(claim[key], sort_keys=True))
            holds = row is not None and row.items() <= claim.items()
            need(holds, f"it states {claim}, but gives {row}")
    print(json.dumps({"entries": bundle.entries, **found}))
    checked = sum(row["exact"] is not None for rows in found.values() for row in rows)
    if not checked:
        why = "its signatures and hashes hold, but it has no score that is checked here"
        print(f"incomplete: {why}", file=sys.stderr)
        sys.exit(3)
    what = f"its signatures, its hashes and {checked} of its scores"
    print(f"holds: {what}; the protocol was not checked", file=sys.stderr)


if len(sys.argv) != 3:
    print(__doc__, file=sys.stderr)
    sys.exit(2)
try:
    main(*sys.argv[1:])
except Failed as failure:
    sys.exit(f"failed: {failure}")
except (BadZipFile, OSError, LookupError, TypeError, ValueError) as error:
    sys.exit(f"failed: it cannot be read as the format says: {error!r}")
