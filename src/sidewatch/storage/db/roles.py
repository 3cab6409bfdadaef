"""The role that dashboards log in as. It can read the views, and so no text, hash or secret."""

from sqlalchemy import Connection, String, literal, text
from sqlalchemy.exc import ProgrammingError

from sidewatch.errors import SidewatchError
from sidewatch.storage.db.store import lacks_privilege
from sidewatch.storage.db.views import VIEW_NAMES

READER = "sidewatch_reader"


def grant_reader(connection: Connection, password: str, role: str = READER) -> None:
    """Create the role or give it this password, and let it select from the views alone."""
    if connection.dialect.name != "postgresql":
        raise SidewatchError("A role for dashboards needs a postgresql:// store.")
    quote = connection.dialect.identifier_preparer.quote_identifier
    database, schema = connection.execute(text("SELECT current_database(), current_schema()")).one()
    known = connection.scalar(text("SELECT true FROM pg_roles WHERE rolname = :r"), {"r": role})
    name, verifier = quote(role), _verifier(connection, role, password)
    statements = (
        f"{'ALTER' if known else 'CREATE'} ROLE {name} LOGIN PASSWORD {verifier}",
        f"ALTER ROLE {name} SET default_transaction_read_only = on",
        f"ALTER ROLE {name} SET statement_timeout = '60s'",
        f"GRANT CONNECT ON DATABASE {quote(database)} TO {name}",
        f"GRANT USAGE ON SCHEMA {quote(schema)} TO {name}",
        f"GRANT SELECT ON {', '.join(VIEW_NAMES)} TO {name}",
    )
    try:
        for statement in statements:
            connection.exec_driver_sql(statement)
    except ProgrammingError as error:
        if not lacks_privilege(error):
            raise
        raise SidewatchError(f"Setting up {role} needs a user with CREATEROLE.") from None


def _verifier(connection: Connection, role: str, password: str) -> str:
    """Hashed here, so that the password reaches neither the server nor its log."""
    libpq = connection.connection.pgconn
    hashed = libpq.encrypt_password(password.encode(), role.encode(), b"scram-sha-256").decode()
    return str(literal(hashed, String).compile(connection, compile_kwargs={"literal_binds": True}))
