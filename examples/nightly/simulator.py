"""A stand-in for a chip's simulator, with the reference model's command line.

It is our model with planted bugs. Each --bug names one of the errata in bugs.json.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def main() -> int:
    bugs = json.loads(Path(__file__).with_name("bugs.json").read_bytes())
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--bug", action="append", default=[], choices=bugs)
    parser.add_argument("--test_desc", type=Path, required=True)
    parser.add_argument("--output_dir", type=Path, required=True)
    arguments, case_flags = parser.parse_known_args()
    if "--validate_only=1" in case_flags:
        return subprocess.call(["tosa_assay", "run", arguments.test_desc, *case_flags])
    test = json.loads(arguments.test_desc.read_bytes())

    with tempfile.TemporaryDirectory() as work:
        errata, results = Path(work, "errata.json"), Path(work, "results")
        errata.write_text(json.dumps({"errata": [bugs[name] for name in arguments.bug]}))
        export = ["tosa_assay", "export", arguments.test_desc, "--outputs", "--errata", errata]
        code = subprocess.call([*export, "--out", results, *case_flags])
        if code == 0:
            for name, file in zip(test["ofm_name"], test["ofm_file"], strict=True):
                shutil.copy(results / f"{name}.npy", arguments.output_dir / file)
    return code


if __name__ == "__main__":
    sys.exit(main())
