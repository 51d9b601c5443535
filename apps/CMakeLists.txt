manynets_add_folders()
