"""python -m benchmarks"""

import argparse
import json
import shutil
import sys
from pathlib import Path

from benchmarks import ROOT, chart, page, suite, targets
from benchmarks.terraform import Terraform

RESULTS = ROOT / "benchmarks" / "results.json"


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description="Measure the handlers beside Terraform and a plain handler, on the local AWS. "
        "It takes about 24 minutes, and rewrites the figures in docs/benchmarks.md.",
    )
    task = parser.add_mutually_exclusive_group(required=True)
    task.add_argument(
        "--plugin-dir", type=Path, metavar="DIR", help="where terraform init finds the AWS provider"
    )
    task.add_argument(
        "--only",
        nargs="+",
        choices=suite.PARTS,
        metavar="PART",
        help="print these parts' figures, without Terraform, and write nothing: %(choices)s",
    )
    task.add_argument(
        "--redraw", action="store_true", help="write the page and the chart from the last results"
    )
    parser.add_argument(
        "--python", default="python3.13", help="builds and runs the handlers (default: %(default)s)"
    )
    arguments = parser.parse_args()

    def program(name: str) -> str:
        return shutil.which(name) or parser.error(f"{name} is not on PATH.")

    if not arguments.redraw and sys.platform != "linux":
        parser.error("It needs Linux: CPU time and memory are read from /proc.")
    if arguments.only:
        print(json.dumps(suite.measure(program(arguments.python), arguments.only), indent=2))
        return
    if arguments.plugin_dir:
        if not any(arguments.plugin_dir.rglob("terraform-provider-aws*")):
            parser.error(f"{arguments.plugin_dir} holds no terraform-provider-aws.")
        terraform = Terraform(program("terraform"), arguments.plugin_dir.resolve())
        measured = suite.measure(program(arguments.python), suite.PARTS, terraform)
        rounded = json.loads(json.dumps(measured), parse_float=lambda text: round(float(text), 4))
        RESULTS.write_text(json.dumps(rounded, indent=2) + "\n")

    results = json.loads(RESULTS.read_text())
    chart.draw(results, ROOT / "docs" / "benchmarks.svg")
    page.write(results, ROOT / "docs" / "benchmarks.md")
    print(page.comparison(results))
    sys.exit(any(row.met is False for row in targets.rows(results)))


if __name__ == "__main__":
    main()
