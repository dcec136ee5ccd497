# What is installed besides the targets, the wheel's share, and the Debian package.

install(FILES README.md TYPE DOC)
install(DIRECTORY config docs TYPE DOC)
# systemd looks in lib even where libraries go to lib64.
install(FILES packaging/sparsefeed.service DESTINATION lib/systemd/system)
# Only the package has this one: `cmake --install` must not need root, nor overwrite settings.
install(FILES config/sparsefeed.toml DESTINATION /etc/sparsefeed COMPONENT etc EXCLUDE_FROM_ALL)

# The wheel has neither the C++ client nor the files above.
install(TARGETS sparsefeed DESTINATION bin COMPONENT wheel EXCLUDE_FROM_ALL)
install(TARGETS padding DESTINATION lib/sparsefeed COMPONENT wheel EXCLUDE_FROM_ALL)
foreach(year 2025 2026)
  install(TARGETS nnue_${year} DESTINATION lib/sparsefeed/nnue-${year} COMPONENT wheel EXCLUDE_FROM_ALL)
endforeach()

set(CPACK_GENERATOR DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS
  ${PROJECT_BINARY_DIR} ${PROJECT_NAME} ALL /
  ${PROJECT_BINARY_DIR} ${PROJECT_NAME} etc /)
set(CPACK_PACKAGE_CONTACT "The sparsefeed maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "training-data server for chess positions and point clouds")
set(CPACK_PACKAGE_DESCRIPTION "\
Filters and shuffles chess position files and HDF5 point-cloud tiles, and
streams batches to trainers over gRPC. It comes with the C++ client and the
drop-in libraries for nnue-pytorch. The Python client is a wheel of its own.")
set(CPACK_STRIP_FILES ON)
# Not left to the builder's umask.
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, passwd")
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst postrm prerm triggers)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${PROJECT_SOURCE_DIR}/packaging/debian/)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
