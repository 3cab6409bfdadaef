"""Forward-only changes to the schema, run by Alembic."""
