"""Writes unicode_tables.h by asking the tokenizers library how it treats every code point."""

from collections.abc import Callable
from pathlib import Path

from tokenizers.normalizers import NFD, BertNormalizer
from tokenizers.pre_tokenizers import BertPreTokenizer

HEADER = """\
// Written by make_unicode_tables.py.
//
// BERT's ids depend on three character classes, which the tokenizers library takes from Unicode 8. utf8proc's
// classes are newer and differ from one system to the next, so they would give other ids. The same goes for
// the characters that NFC reorders and composes, which the library takes from Unicode 9.
#pragma once

namespace floorline {

struct CodeRange {
  char32_t first;
  char32_t last;
};

// clang-format off
"""
RANGES_PER_LINE = 5


def table(name: str, belongs: Callable[[str], bool]) -> str:
    ranges: list[list[int]] = []
    for code in [*range(0xD800), *range(0xE000, 0x110000)]:
        if not belongs(chr(code)):
            continue
        if ranges and ranges[-1][1] == code - 1:
            ranges[-1][1] = code
        else:
            ranges.append([code, code])
    cells = [f"{{0x{first:05X}, 0x{last:05X}}}," for first, last in ranges]
    lines = ["    " + " ".join(cells[i : i + RANGES_PER_LINE]) for i in range(0, len(cells), RANGES_PER_LINE)]
    return "\n".join([f"inline constexpr CodeRange {name}[] = {{", *lines, "};\n"])


def main() -> None:
    clean = BertNormalizer(clean_text=True, strip_accents=False).normalize_str
    strip = BertNormalizer(clean_text=False, strip_accents=True).normalize_str
    decompose = NFD().normalize_str
    split = BertPreTokenizer().pre_tokenize_str

    def is_reordered(character: str) -> bool:
        between_marks = f"\u0345{character}\u0334"  # Of the highest combining class, and of the lowest.
        return bool(decompose(between_marks) != between_marks)

    tables = [
        table("kControlRanges", lambda c: not clean(c)),
        table("kPunctuationRanges", lambda c: len(split(f"a{c}a")) == 3),
        table("kAccentRanges", lambda c: decompose(c) == c and not strip(c)),
        table("kCombiningRanges", lambda c: decompose(c) == c and is_reordered(c)),
        table("kDecomposableRanges", lambda c: decompose(c) != c),
    ]
    footer = "// clang-format on\n\n}  // namespace floorline\n"
    Path(__file__).with_name("unicode_tables.h").write_text(HEADER + "\n".join(tables) + footer)


if __name__ == "__main__":
    main()
