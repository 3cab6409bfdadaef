"""A stand-in for the few documented calls of Grafana's HTTP API that a push makes."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

TOKEN = "glsa_a-secret-token"
_COLLECTIONS = {
    "datasources": "datasources/uid",
    "folders": "folders",
    "v1/provisioning/contact-points": "v1/provisioning/contact-points",
    "v1/provisioning/alert-rules": "v1/provisioning/alert-rules",
}


class StandIn:
    """Served under /grafana. Like the real one, it refuses to create twice or update nothing."""

    def __init__(self):
        self.reaches_store = True
        self.version = 13
        self.policy_stays_editable = None
        self.saved = {
            "v1/provisioning/contact-points/team": {"uid": "team", "name": "Team"},
            "v1/provisioning/policies": {"receiver": "Team", "routes": [{"receiver": "Team"}]},
        }

    def under(self, prefix):
        return [value for path, value in self.saved.items() if path.startswith(f"{prefix}/")]

    def answer(self, method, path, body, headers):
        if headers["authorization"] != f"Bearer {TOKEN}":
            return 401, {"message": "Invalid API key"}
        match method, path:
            case _ if self.version >= 14 and path.startswith("v1/provisioning/"):
                return 404, {"message": "Not found"}
            case "GET", "v1/provisioning/contact-points":
                return 200, self.under(path)
            case "GET", "datasources/uid/sidewatch/health":
                return (200, {}) if self.reaches_store else (400, {"message": "connection refused"})
            case "POST", "dashboards/db":
                path = f"dashboards/{body['dashboard']['uid']}"
                if f"folders/{body['folderUid']}" not in self.saved:
                    return 400, {"message": "folder not found"}
                if path in self.saved and not body.get("overwrite"):
                    return 412, {"message": "version-mismatch"}
            case "POST", _:
                path = f"{_COLLECTIONS[path]}/{body['uid']}"
                if path in self.saved:
                    return 409, {"message": "already exists"}
            case "PUT", "v1/provisioning/folder/sidewatch/rule-groups/sidewatch":
                for rule in body["rules"]:
                    self.saved[f"v1/provisioning/alert-rules/{rule['uid']}"] |= rule
            case _ if path not in self.saved:
                return 404, {"message": "not found"}
            case "PUT", "v1/provisioning/policies":
                self.policy_stays_editable = "x-disable-provenance" in headers
            case "GET", _:
                return 200, self.saved[path]
        self.saved[path] = body
        return 200, {}

    def __enter__(self):
        grafana = self

        class Handler(BaseHTTPRequestHandler):
            def respond(self):
                body = json.loads(self.rfile.read(int(self.headers["content-length"] or 0)) or "{}")
                path = self.path.removeprefix("/grafana/api/")
                status, reply = grafana.answer(self.command, path, body, self.headers)
                self.send_response(status)
                self.send_header("content-type", "application/json")
                self.end_headers()
                self.wfile.write(json.dumps(reply).encode())

            do_GET = do_POST = do_PUT = respond  # noqa: N815

            def log_message(self, *_):
                pass

        self._server = HTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/grafana"
        Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
