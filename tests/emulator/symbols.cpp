#include "tests/emulator/symbols.h"

#include <dlfcn.h>
#include <elf.h>

#include <cstdint>
#include <map>
#include <span>

#include "base/mapped_file.h"

namespace floorline::emulator {
namespace {

std::map<uintptr_t, const char*> read_function_names() {
  static const MappedFile program("/proc/self/exe");
  const std::byte* const file = program.bytes().data();
  const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(file);
  const std::span sections(reinterpret_cast<const Elf64_Shdr*>(file + header.e_shoff), header.e_shnum);

  Dl_info loaded{};
  dladdr(reinterpret_cast<const void*>(&symbol_at), &loaded);
  const uintptr_t base = header.e_type == ET_DYN ? reinterpret_cast<uintptr_t>(loaded.dli_fbase) : 0;

  std::map<uintptr_t, const char*> names;
  for (const Elf64_Shdr& section : sections) {
    if (section.sh_type != SHT_SYMTAB) continue;
    const auto* strings = reinterpret_cast<const char*>(file + sections[section.sh_link].sh_offset);
    const auto* symbols = reinterpret_cast<const Elf64_Sym*>(file + section.sh_offset);
    for (const Elf64_Sym& symbol : std::span(symbols, section.sh_size / sizeof(Elf64_Sym)))
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC) names[base + symbol.st_value] = strings + symbol.st_name;
  }
  return names;
}

}  // namespace

const char* symbol_at(const void* function) {
  static const std::map<uintptr_t, const char*> names = read_function_names();
  const auto found = names.find(reinterpret_cast<uintptr_t>(function));
  return found == names.end() ? nullptr : found->second;
}

}  // namespace floorline::emulator
