# Gives lathe::lathe, the shared library, and lathe::static.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/lathe-targets.cmake)
