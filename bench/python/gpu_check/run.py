"""One pass, from asking what the machine is to the last writing of its archive."""

import json
import os
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from .archive import SCHEMA, SUFFIX, Archive, ArchiveWriter
from .attempt import CACHE
from .host import Host
from .passes import INFO_SECONDS, Pass, name_of_stage
from .privacy import Anonymizer
from .schedule import Schedule
from .step import OUT, Outcome, Record, Step

BYTES_FOR_A_JOB = 4 << 30  # On the GPU and on the host: two contexts, and a model in each.
ARCHIVED = ("*.log", "*/*.json", "*/*.csv")
TUNING_FILE = re.compile(r"cache/tuning-[a-z0-9-]+\.json")
RESUMED_FILE = re.compile(r"(targets|grid)/\w[\w.+-]*\.json")


@dataclass(frozen=True)
class Settings:
    logs: Path
    host: Host
    anonymizer: Anonymizer
    time_factor: float
    jobs: int | None


def affordable_jobs(host: Host) -> int:
    memory_bytes = min(
        host.environment[part]["memory_bytes"] for part in ("cpu", "cpu" if host.is_emulated else "device")
    )
    return max(1, min(len(os.sched_getaffinity(0)), int(memory_bytes // BYTES_FOR_A_JOB)))


class Run:
    def __init__(self, name: str, plan: Pass, settings: Settings, began: float) -> None:
        self.name, self.plan, self.settings, self.began = name, plan, settings, began
        self.host = settings.host
        self.writer = ArchiveWriter(settings.logs / (name + SUFFIX))
        self.records: list[Record] = []
        self.saved: dict[Path, tuple[int, int]] = {}
        self.is_finished = False

    def perform(self, earlier: Sequence[Archive]) -> bool:
        """Says whether every step passed."""
        CACHE.mkdir(parents=True, exist_ok=True)
        for file in OUT.rglob("*.*"):  # Of an earlier pass in this command, only the ceilings stay.
            if not file.name.startswith("ceilings-"):
                file.unlink()
        if self.writer.path.exists():  # It may have taken a GPU that is no longer at hand.
            self.writer.path.replace(self.writer.path.with_name(f"{self.name}.old{SUFFIX}"))
        try:
            if self.identify_host():
                self.restore(earlier)
                self.run_slots()
            self.is_finished = True
        finally:
            self.save()
            print("\n" + self.summary_text(), flush=True)
        return all(record.outcome == Outcome.PASSED for record in self.records)

    def deadline_after(self, seconds: float) -> float:
        factor = self.settings.time_factor
        return min(time.monotonic() + factor * seconds, self.began + factor * self.plan.seconds)

    def identify_host(self) -> bool:
        command = self.host.floorline("info", "--dtype", self.host.dtype, "--json")
        info = Record("info", Step("info", command, INFO_SECONDS, digest=str))
        self.records.append(info)
        Schedule(1, self.settings.time_factor, lambda: None).run([info], self.deadline_after(INFO_SECONDS))
        if info.outcome == Outcome.PASSED:
            self.host = replace(self.host, environment=json.loads(info.result.read_text())["environment"])
        return info.outcome == Outcome.PASSED

    def restore(self, earlier: Sequence[Archive]) -> None:
        """Takes the tuning that was done with these libraries, and the points that this stage has finished."""
        for archive in () if self.plan.starts_afresh else earlier:
            if archive.summary.get("machine") != self.machine():
                print(f"{archive.path.name} is from another device, build or set of libraries, and is not used.")
                continue
            for name, content in archive.files.items():
                if TUNING_FILE.fullmatch(name) or (RESUMED_FILE.fullmatch(name) and name.startswith(f"{self.name}/")):
                    (OUT / name).parent.mkdir(exist_ok=True)
                    (OUT / name).write_bytes(content)

    def run_slots(self) -> None:
        slots = [
            (slot, [Record(name_of_stage(stage), step) for stage in slot.stages for step in stage(self.host)])
            for slot in self.plan.slots
        ]
        self.records += [record for _, records in slots for record in records]
        self.save()
        schedule = Schedule(self.settings.jobs or affordable_jobs(self.host), self.settings.time_factor, self.save)
        for slot, records in slots:
            schedule.run(records, self.deadline_after(slot.seconds))

    def machine(self) -> dict[str, object]:
        known = self.host.environment
        return known and {"device": known["device"]["name"], "commit": known["commit"], "versions": known["versions"]}

    def summary_text(self) -> str:
        lines = [f"gpu-check {self.name}: {'finished' if self.is_finished else 'NOT FINISHED'}"]
        if self.host.is_rehearsal:
            lines.append(f"A rehearsal {'on the CPU' if self.host.is_cpu else 'in the emulator'}: no GPU was used.")
        for each in self.records:
            lines.append(f"{each.stage:<13}{each.step.name:<32}{each.outcome.value:<10}{each.seconds:4.0f} s")
        return "\n".join(lines)

    def save(self) -> None:
        """floorline writes each file under another name first, so those of a step that is running are whole too."""
        for pattern in ARCHIVED:
            for file in OUT.glob(pattern):
                self.save_file(file)
        steps = [record.summary() for record in self.records]
        summary = {"schema": SCHEMA, "pass": self.name, "rehearsal": self.host.is_rehearsal}
        summary |= {"finished": self.is_finished, "machine": self.machine(), "steps": steps}
        self.writer.put("summary.json", json.dumps(summary, indent=1).encode())
        self.writer.put("summary.txt", f"{self.summary_text()}\n".encode())
        self.writer.write()

    def save_file(self, file: Path) -> None:
        name = str(file.relative_to(OUT))
        if file.parent == CACHE and not TUNING_FILE.fullmatch(name):
            return
        status = file.stat()
        if self.saved.get(file) != (version := (status.st_mtime_ns, status.st_size)):
            self.saved[file] = version
            self.writer.put(*self.settings.anonymizer.file(name, file.read_bytes()))
