"""Turns one GPU's archives into its tables in docs/performance.md, and its tuning tables in kernels/workbench/tables.

Whatever did not pass its checks is left out, and rehearsals are refused.
"""

import argparse
import re
import sys
from pathlib import Path

from gpu_check.archive import Archive, write_whole
from gpu_check.figures import section
from gpu_check.findings import Findings, reporting_damage
from gpu_check.step import CheckError
from gpu_check.tuning_tables import tuning_tables

PAGE, TABLES = Path("docs/performance.md"), Path("kernels/workbench/tables")
HEADING = "\n## Measured on a GPU\n"


def with_section(page: str, new: str) -> str:
    """Each GPU has its own, which a later measurement replaces."""
    before, heading, rest = page.partition(HEADING)
    if not heading:
        raise CheckError(f"{PAGE} has no heading {HEADING.strip()}.")
    body, next_heading, after = rest.partition("\n## ")
    introduction, *gpus = re.split(r"^(?=### )", body, flags=re.MULTILINE)
    by_title = {each.partition("\n")[0]: each.rstrip() + "\n" for each in [*gpus, new]}
    return before + heading + "\n".join([introduction.rstrip() + "\n", *by_title.values()]) + next_heading + after


def publish(archives: list[Path], checkout: Path) -> None:
    page = (checkout / PAGE).read_text()
    with reporting_damage():
        findings = Findings([Archive.read(path) for path in archives])
        figures = section(findings)
        files, remarks = tuning_tables(findings, checkout / TABLES)
    files[checkout / PAGE] = with_section(page, figures)
    for file, text in files.items():
        file.parent.mkdir(exist_ok=True)
        write_whole(file, text.encode())
    print(figures, *remarks, *(f"Wrote {file.relative_to(checkout)}" for file in files), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser("gpu-check publish", description=__doc__)
    parser.add_argument("archives", metavar="ARCHIVE", type=Path, nargs="+")
    parser.add_argument("--checkout", type=Path, default=Path(__file__).parents[2], help="default: this one")
    args = parser.parse_args()
    try:
        publish(args.archives, args.checkout)
    except (CheckError, OSError) as error:
        sys.exit(f"gpu-check: {error}")


if __name__ == "__main__":
    main()
