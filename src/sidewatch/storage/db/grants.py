"""Carry the right to read the views across a migration, which drops them and makes them anew."""

from collections import defaultdict

from sqlalchemy import Connection, text

from sidewatch.storage.db.views import VIEW_NAMES

Grants = dict[str, dict[str, bool]]
"""For each view, who may read it, and whether they may let others."""

_GRANTS = text(
    "SELECT relname, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE CAST(CAST(grantee AS regrole) AS text)"
    " END, is_grantable FROM pg_class, aclexplode(coalesce(relacl, acldefault('r', relowner)))"
    " WHERE relkind = 'v' AND relname = ANY(:views) AND pg_table_is_visible(pg_class.oid)"
    " AND privilege_type = 'SELECT'"
)


def read_grants(connection: Connection) -> Grants:
    grants: Grants = defaultdict(dict)
    if connection.dialect.name == "postgresql":
        for view, role, passes_on in connection.execute(_GRANTS, {"views": list(VIEW_NAMES)}):
            grants[view][role] = passes_on
    return grants


def restore_grants(connection: Connection, grants: Grants) -> None:
    """A view that is new goes to whoever could read all the old ones."""
    if not grants:
        return
    everywhere = dict.fromkeys(set.intersection(*map(set, grants.values())), False)
    for view in VIEW_NAMES:
        for role, passes_on in grants.get(view, everywhere).items():
            # The server has quoted the role's name.
            statement = f"GRANT SELECT ON {view} TO {role}{' WITH GRANT OPTION' * passes_on}"
            connection.execution_options(no_parameters=True).exec_driver_sql(statement)
