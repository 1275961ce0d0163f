include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/lathe)
# Off every search path, so that an install never shadows a real ggml.
set(stand_in_dir ${CMAKE_INSTALL_LIBDIR}/lathe/cmake/ggml)

install(TARGETS lathe lathe_static EXPORT lathe)
install(EXPORT lathe NAMESPACE lathe:: FILE lathe-targets.cmake DESTINATION ${package_dir})
install(DIRECTORY include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/lathe)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)
if(TARGET lathe_command)
  install(TARGETS lathe_command)
endif()

set(generated ${PROJECT_BINARY_DIR}/package)
write_basic_package_version_file(${generated}/lathe-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/lathe-config.cmake ${generated}/lathe-config-version.cmake DESTINATION ${package_dir})
write_basic_package_version_file(${generated}/ggml-config-version.cmake VERSION 0.21.0 COMPATIBILITY AnyNewerVersion)
install(FILES cmake/ggml-config.cmake ${generated}/ggml-config-version.cmake DESTINATION ${stand_in_dir})

# Relative paths let the prefix be chosen at install time, and moved afterwards.
file(RELATIVE_PATH include_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR}/lathe)
list(TRANSFORM CMAKE_DL_LIBS PREPEND -l OUTPUT_VARIABLE dl_flags)
if(NOT WIN32)
  # So that a program runs from any prefix.
  set(rpath_flag "-Wl,-rpath,\${libdir}")
endif()
configure_file(cmake/lathe.pc.in ${generated}/lathe.pc @ONLY)
install(FILES ${generated}/lathe.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Lathe project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libvulkan1)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
include(CPack)
