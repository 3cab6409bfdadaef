"""Alembic's entry point. The caller owns the connection and its transaction."""

from alembic import context

context.configure(context.config.attributes["connection"], version_table="sidewatch_version")
context.run_migrations()
