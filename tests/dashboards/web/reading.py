"""Read a page without a browser."""

from html.parser import HTMLParser
from itertools import takewhile


class Page(HTMLParser):
    def __init__(self, response):
        super().__init__()
        self.status, self.elements, self._words = response.status_code, [], []
        self.feed(response.text)
        self.text = " ".join(" ".join(self._words).split())

    def handle_starttag(self, tag, attributes):
        self.elements.append(dict(attributes, tag=tag))

    def handle_data(self, data):
        self._words.append(data)

    def values(self, attribute):
        return [element[attribute] for element in self.elements if attribute in element]

    def fields(self, action):
        """The hidden fields of the form that is sent to `action`."""
        start = next(i for i, e in enumerate(self.elements) if e.get("action") == action)
        rest = takewhile(lambda e: e["tag"] != "form", self.elements[start + 1 :])
        return {e["name"]: e["value"] for e in rest if e.get("type") == "hidden"}

    def bars(self, kind):
        return [e for e in self.elements if (e["tag"], e.get("class")) == ("rect", f"is-{kind}")]

    def quotes(self):
        return [name for name in self.values("id") if name.startswith("post-")]

    def figures(self):
        """The numbers in its headings, which a link with `data-figure` promises."""
        return [element["value"] for element in self.elements if element["tag"] == "data"]
