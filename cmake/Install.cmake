# What `cmake --install` gives: the command, the library, its headers, and what find_package(floorline) reads.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/floorline)
install(TARGETS floorline)
install(TARGETS floorline_library EXPORT floorline INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/floorline TYPE INCLUDE)
install(EXPORT floorline NAMESPACE floorline:: FILE floorline-targets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(floorline-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/floorline-config.cmake cmake/FloorlinePlugin.cmake cmake/Architectures.cmake
              ${PROJECT_BINARY_DIR}/floorline-config-version.cmake
        DESTINATION ${package_folder})
