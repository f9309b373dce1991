"""A second verifier of scoreproof bundles, written from docs/format.md.

    python3 verify/python BUNDLE.zip POLICY

It checks the manifests, every signature, link, seal and blob, and the checkpoint. Then it
reads the raw replies, folds the scores and compares them with those that the bundle states.
It does not check the protocol or witnesses, so it never says "verified".
"""

import json
import sys
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from bundle import Bundle
from chains import Failed, need
from scores import all_scores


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
    found = all_scores(bundle)
    for kind, rows in found.items():
        key = "run" if kind == "scores" else "slot"
        given = {json.dumps(row[key], sort_keys=True): row for row in rows}
        for claim in bundle.predicate["scores"][kind]:
            row = given.get(json.dumps(claim[key], sort_keys=True))
            holds = row is not None and row.items() <= claim.items()
            need(holds, f"it states {claim}, but gives {row}")
    print(json.dumps({"entries": bundle.entries, **found}))


if len(sys.argv) != 3:
    print(__doc__, file=sys.stderr)
    sys.exit(2)
try:
    main(*sys.argv[1:])
except Failed as failure:
    sys.exit(f"failed: {failure}")
except (BadZipFile, OSError, LookupError, TypeError, ValueError) as error:
    sys.exit(f"failed: it cannot be read as the format says: {error!r}")
