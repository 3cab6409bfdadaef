"""How Grafana reaches the store: as the role that can read the views and nothing else."""

from sidewatch.dashboards.grafana.panels import DATASOURCE, Json
from sidewatch.storage.db.roles import READER


def datasource(host: str, database: str, password: str, *, tls: str, timescale: bool) -> Json:
    return {
        **DATASOURCE,
        "name": "Sidewatch",
        "access": "proxy",
        "url": host,
        "user": READER,
        "jsonData": {
            "database": database,
            "sslmode": tls,
            "timescaledb": timescale,
            "maxOpenConns": 10,
        },
        "secureJsonData": {"password": password},
    }
