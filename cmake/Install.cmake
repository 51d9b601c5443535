include(CMakePackageConfigHelpers)

set(manynets_package_dir ${CMAKE_INSTALL_DATADIR}/cmake/manynets)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/manynetsConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)

install(TARGETS manynets EXPORT manynetsTargets)
install(DIRECTORY include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} COMPONENT library)
install(EXPORT manynetsTargets NAMESPACE manynets:: DESTINATION ${manynets_package_dir}
  COMPONENT library)
install(FILES cmake/manynetsConfig.cmake cmake/Dependencies.cmake
  ${PROJECT_BINARY_DIR}/manynetsConfigVersion.cmake DESTINATION ${manynets_package_dir}
  COMPONENT library)
get_target_property(manynets_sources manynets_compiled SOURCES)
install(FILES ${manynets_sources} ${manynets_engine}/files.cpp  # which the consumer may have JSON for
  DESTINATION ${manynets_package_dir}/engine COMPONENT library)
