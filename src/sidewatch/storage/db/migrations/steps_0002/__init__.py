"""The steps of migration 0002, one for each part of the store. Once released, they are fixed."""
