find_package(CLI11 REQUIRED)

manynets_add_folders()
