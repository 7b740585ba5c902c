#pragma once

namespace floorline::test {

constexpr const char* kLfsPointer =
    "version https://git-lfs.github.com/spec/v1\n"
    "oid sha256:7c3919835e442510166d267fe7cbe847e0c51cd26d9ba07b89a57b952b49b8aa\n"
    "size 267832558\n";

}  // namespace floorline::test
