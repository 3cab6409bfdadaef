"""Turn a dashboard's queries into the SQL that Grafana would send."""

import re
from urllib.parse import quote


def queries_of(board):
    """Each variable's, annotation's and panel's SQL, by its name or title."""
    return (
        {f"${v['name']}": v["query"] for v in board["templating"]["list"]}
        | {f"@{a['name']}": a["target"]["rawSql"] for a in board["annotations"]["list"]}
        | {panel["title"]: panel["targets"][0]["rawSql"] for panel in board["panels"]}
    )


def expand(sql, variables, since, until):
    """The browser fills in variables, and then the server expands macros wherever they stand."""
    sql = re.sub(r"\$\{(\w+):percentencode\}", lambda m: quote(str(variables[m[1]]), safe=""), sql)
    times = {"__timeFrom": since, "__timeTo": until}
    sql = re.sub(r"\$(\w+)\([^)]*\)", lambda m: f"'{times[m[1]]:%Y-%m-%dT%H:%M:%SZ}'", sql)
    assert "$" not in sql, "a variable in any other format could hold SQL"
    return sql
