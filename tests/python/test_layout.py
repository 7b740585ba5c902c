import graphlib
import itertools
import re
from pathlib import PurePosixPath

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


def include_graph(root, tops):
    """For each folder with sources, the other folders that it includes from, and one #include that does so.

    A sub-folder is a folder of its own: the files directly in kernels/ are not those of kernels/linear/.
    """
    graph = {}
    for top in tops:
        for file in sorted((root / top).rglob("*")):
            if file.suffix not in (".h", ".cpp", ".cu", ".cuh"):
                continue
            name = file.relative_to(root)
            included = graph.setdefault(name.parent.as_posix(), {})
            for header in re.findall(r'^\s*#\s*include "([^"]+/[^"]+)"', file.read_text(), re.MULTILINE):
                included.setdefault(str(PurePosixPath(header).parent), f"{name} includes {header}")
            included.pop(name.parent.as_posix(), None)
    return graph


def find_cycle(graph):
    """The includes that lead from some folder back to itself, or none."""
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        folders = error.args[1][::-1]
        return [graph[folder][following] for folder, following in itertools.pairwise(folders)]
    return []


@pytest.mark.parametrize("top", MAY_INCLUDE)
def test_includes_point_one_way(top):
    graph = include_graph(ROOT, [top])
    assert graph
    for included in graph.values():
        for folder, example in included.items():
            assert folder.split("/")[0] in MAY_INCLUDE[top] | {top}, example


# The test above leaves no way round through another top folder.
@pytest.mark.parametrize("top", MAY_INCLUDE)
def test_no_folders_include_each_other(top):
    cycle = find_cycle(include_graph(ROOT, [top]))
    assert not cycle, "a cycle of includes:\n" + "\n".join(cycle)


def test_a_cycle_through_sub_folders_is_found_and_named(tmp_path):
    for file, header in [("a/x.h", "a/b/y.h"), ("a/b/y.h", "a/b/c/z.h"), ("a/b/c/z.h", "a/b/c/z.cuh")]:
        (tmp_path / file).parent.mkdir(exist_ok=True)
        (tmp_path / file).write_text(f'#include "{header}"\n')
    assert find_cycle(include_graph(tmp_path, ["a"])) == []

    (tmp_path / "a/b/c/z.cu").write_text('#include "a/other.h"\n')
    assert sorted(find_cycle(include_graph(tmp_path, ["a"]))) == [
        "a/b/c/z.cu includes a/other.h",
        "a/b/y.h includes a/b/c/z.h",
        "a/x.h includes a/b/y.h",
    ]


def test_kernels_read_memory_as_another_type_only_through_types_that_may_alias():
    punning = re.compile(r"\*(?:reinterpret|static)_cast<(?:const )?(\w+)\*>|reinterpret_cast<(?:const )?(\w+)\*>\(&")
    for file in [*ROOT.glob("kernels/*/*.cu"), *ROOT.glob("kernels/*/*.cuh"), ROOT / "include/floorline/simt.cuh"]:
        source = file.read_text()
        # `Memory` is fresh shared memory, which has had no other type.
        for name in {"".join(names) for names in punning.findall(source)} - {"Memory"}:
            assert re.search(rf"may_alias.* {name} {{", source), f"{file.name}: {name}"
