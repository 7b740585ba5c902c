"""What archives from one GPU and one commit have shown. It gives out only results that passed their checks."""

import contextlib
import csv
import json
from collections.abc import Iterator, Sequence
from typing import Any

from .archive import Archive
from .host import PDL_CAPABILITY
from .step import CheckError, Outcome


@contextlib.contextmanager
def reporting_damage() -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError, csv.Error) as error:
        raise CheckError(f"an archive is damaged. {type(error).__name__}: {error}") from error


def is_from_a_gpu(document: Any) -> bool:
    return bool(document["environment"]["emulated"] is False and document["environment"]["device"]["kind"] == "cuda")


class Findings:
    def __init__(self, archives: Sequence[Archive]) -> None:
        """Of two that have the same stage, the later one counts."""
        for archive in archives:
            if archive.outcomes("info") != {"info": Outcome.PASSED}:
                raise CheckError(f"{archive.path}: that pass found no device, and measured nothing.")
            if archive.summary["rehearsal"] is not False or not is_from_a_gpu(
                json.loads(archive.files["info/info.json"])
            ):
                raise CheckError(f"{archive.path} is from a rehearsal, whose times say nothing about a GPU.")
            if archive.summary["machine"] != archives[0].summary["machine"]:
                raise CheckError(
                    f"{archives[0].path} and {archive.path} differ in their GPU, commit or libraries. "
                    "Give each set its own command."
                )
        self.by_stage = {step["stage"]: archive for archive in archives for step in archive.summary["steps"]}
        self.environment = self.document("info", "info")["environment"]
        self.device: str = self.environment["device"]["name"]
        self.has_pdl: bool = self.environment["device"]["compute_capability"] >= PDL_CAPABILITY

    def outcomes(self, stage: str, prefix: str = "") -> list[Outcome]:
        return list(self.by_stage[stage].outcomes(stage, prefix).values()) if stage in self.by_stage else []

    def all_passed(self, stage: str, prefix: str = "") -> bool:
        return set(self.outcomes(stage, prefix)) == {Outcome.PASSED}

    def text(self, stage: str, name: str, suffix: str) -> str | None:
        archive = self.by_stage.get(stage)
        if archive is None or archive.outcomes(stage).get(name) != Outcome.PASSED:
            return None
        return archive.files[f"{stage}/{name}{suffix}"].decode()

    def document(self, stage: str, name: str) -> Any:
        return json.loads(self.text(stage, name, ".json") or "null")

    def point(self, stage: str, name: str) -> Any:
        document = self.document(stage, name)
        if document and not is_from_a_gpu(document):
            raise CheckError(f"{self.by_stage[stage].path}: {stage}/{name}.json was not measured on a GPU.")
        return document and document["results"][0]

    def comparison(self, stage: str, name: str) -> Any:
        point = self.point(stage, name)
        return point if point and point["agrees"] is True else None

    def checked_plan(self, plan: str, name: str) -> Any:
        if plan == "default-plan":
            is_checked = self.comparison("speed", name)
        else:
            is_checked = self.comparison(plan, f"{name}-parity") and self.all_passed("trials", "pdl-")
        return self.point(plan, name) if is_checked else None
