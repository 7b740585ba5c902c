import re

import pytest
from support import ROOT

MAY_INCLUDE = {
    "base": set(),
    "weights": {"base"},
    "tokenizer": {"weights", "base"},
    "kernels": {"weights", "base"},
    "engine": {"kernels", "tokenizer", "weights", "base"},
    "bench": {"engine", "kernels", "tokenizer", "weights", "base"},
}


@pytest.mark.parametrize("folder", MAY_INCLUDE)
def test_includes_point_one_way(folder):
    sources = [file for file in (ROOT / folder).rglob("*") if file.suffix in (".h", ".cpp", ".cu", ".cuh")]
    assert sources
    for file in sources:
        included = set(re.findall(r'#include "([^/"]+)/', file.read_text()))
        assert included <= MAY_INCLUDE[folder] | {folder}, file


def test_kernels_read_memory_as_another_type_only_through_types_that_may_alias():
    punning = re.compile(r"\*(?:reinterpret|static)_cast<(?:const )?(\w+)\*>|reinterpret_cast<(?:const )?(\w+)\*>\(&")
    for file in [*ROOT.glob("kernels/*/*.cu"), *ROOT.glob("kernels/*/*.cuh"), ROOT / "include/floorline/simt.cuh"]:
        source = file.read_text()
        # `Memory` is fresh shared memory, which has had no other type.
        for name in {"".join(names) for names in punning.findall(source)} - {"Memory"}:
            assert re.search(rf"may_alias.* {name} {{", source), f"{file.name}: {name}"
