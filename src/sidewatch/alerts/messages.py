"""The wording of notifications. They hold names and figures, and never a post's text."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any
from urllib.parse import quote

import msgspec

from sidewatch.alerts.matching import repeats_a_pair
from sidewatch.records import BusyConversation, Signal
from sidewatch.settings import Settings
from sidewatch.storage.alerts.outbox import Message
from sidewatch.storage.alerts.subscriptions import Subscription
from sidewatch.storage.cases.findings import Finding
from sidewatch.storage.cases.reading import StoredCase
from sidewatch.storage.cases.tables import case_id
from sidewatch.storage.signals.status import JudgingStatus
from sidewatch.text.countries import country_name

_HEADINGS = {"raised": "Signal", "escalated": "Signal escalated", "closed": "Signal ended"}
_CAVEAT = "A signal is a lead for review, not evidence of cause."
_LONGEST_NAME = 200
_MOST_NAMES = 10
# Chat services read markup and mentions even in plain text, and mail programs read "=?" in a
# subject. The full-width forms of these characters look alike and do nothing.
MARKUP = "<>@*_~`[]|\\="
FULL_WIDTH = "".join(chr(ord(character) + 0xFEE0) for character in MARKUP)
_INERT = str.maketrans(MARKUP, FULL_WIDTH)


def about_signals(
    what: str, event: Sequence[Signal], dataset: str, settings: Settings, now: datetime
) -> Message:
    """The first signal speaks for the event, and the others are named."""
    lead, *related = event
    lines = [
        f"At its peak: {lead.reason}" if what == "closed" else lead.reason,
        f"It began on {lead.start:%Y-%m-%d}, in dataset {_inert(dataset)}.",
    ]
    # The pairs of classes and groups only repeat the others, and there are dozens.
    if named := [signal for signal in related if not repeats_a_pair(signal)]:
        names = [_name(signal) for signal in named[:_MOST_NAMES]]
        more = f" and {len(named) - len(names)} more" if len(named) > len(names) else ""
        lines.append(f"With it: {', '.join(names)}{more}.")
    link = _link("signals", lead.id, settings)
    lines += [f"Review it: {link or f'signal {lead.id}'}", _CAVEAT]
    marks = ["news"] * (lead.driver == "news") + ["serious"] * (lead.serious > 0)
    title = f"{_HEADINGS[what]}: {_name(lead)}" + (f" ({', '.join(marks)})" if marks else "")
    data = {
        "dataset": dataset,
        "signal": _describe(lead, settings),
        "related": [_describe(signal, settings) for signal in related],
    }
    return Message(f"signal.{what}", now, title, "\n".join(lines), data)


def about_case(
    case: StoredCase, found: Sequence[Finding], dataset: str, settings: Settings, now: datetime
) -> Message:
    """Only the vocabulary's names are given, since an unlinked effect is in the post's words."""

    def line(finding: Finding) -> str:
        what = finding.situation or finding.effect_name or "an effect without a name"
        why = f" (serious: {finding.serious})" if finding.serious else ""
        return _inert(f"{finding.drug_name or 'a drug'} → {what}{why}".replace("_", " "))

    id, names = case_id(case.key), [line(finding) for finding in found[:_MOST_NAMES]]
    link = _link("cases", id, settings)
    lines = [
        f"A post of {_time(case.created_at)} in dataset {_inert(dataset)} reports:",
        *names,
        f"Review it: {link or f'case {id}'}",
    ]
    shown = "drug", "drug_name", "effect", "effect_name", "situation", "serious", "score"
    data = {
        "dataset": dataset,
        "case": {"id": id, "created_at": case.created_at, "country": case.country, "link": link},
        "findings": [{name: getattr(finding, name) for name in shown} for finding in found],
    }
    return Message("case.new", now, f"New case: {names[0]}", "\n".join(lines), data)


def about_collector(
    dataset: str, source: str, since: datetime, now: datetime, *, silent: bool
) -> Message:
    data = {"dataset": dataset, "source": source, "silent_since": since}
    name, where = _inert(source), f"dataset {_inert(dataset)}"
    if silent:
        text = (
            f"Nothing has reached {where} from {name} since {_time(since)}. "
            "Until it is back, a lack of signals is no sign that all is well."
        )
        return Message("collector.silent", now, f"Collector silent: {name}", text, data)
    text = f"Posts from {name} are reaching {where} again. They had stopped at {_time(since)}."
    return Message("collector.resumed", now, f"Collector resumed: {name}", text, data)


def about_judging(dataset: str, status: JudgingStatus, now: datetime) -> Message:
    data = {"dataset": dataset, "cause": status.cause, "note": status.note}
    name = _inert(dataset)
    if status.judging:
        text = f"Dataset {name} is being judged, so a rise would raise a signal."
        return Message("judging.resumed", now, f"Now judging: {name}", text, data)
    note = status.note.replace("`", "").translate(_INERT)
    text = f"{note}\nFor now, a lack of signals in dataset {name} is no sign that all is well."
    return Message("judging.stopped", now, f"Not judging: {name}", text, data)


def about_conversation(busy: BusyConversation, dataset: str, now: datetime) -> Message:
    text = f"{busy.reason}\nIt began on {busy.started_at:%Y-%m-%d}, in dataset {_inert(dataset)}."
    data = {"dataset": dataset, "conversation": msgspec.to_builtins(busy) | {"reason": busy.reason}}
    return Message("conversation.busy", now, f"Busy conversation: {_inert(busy.name)}", text, data)


def digest(items: Sequence[Message], now: datetime) -> Message:
    items = sorted(items, key=lambda item: (item.timestamp, item.title))
    parts = [f"{item.title}\n{item.text.removesuffix(_CAVEAT).strip()}" for item in items]
    title = f"Daily digest, {now:%Y-%m-%d}: {len(items)} update{'s' * (len(items) > 1)}"
    return Message("digest", now, title, "\n\n".join([*parts, _CAVEAT]), {"items": items})


def about_test(subscription: Subscription, settings: Settings, now: datetime) -> Message:
    text = f"Subscription {subscription.id} works. It is for: {_inert(str(subscription.interest))}."
    if settings.public_url:
        text += f"\nAlerts will link to {settings.public_url}"
    return Message("test", now, "Sidewatch test", text, {"subscription": subscription.id})


def _describe(signal: Signal, settings: Settings) -> dict[str, Any]:
    fields: dict[str, Any] = msgspec.to_builtins(signal)
    return fields | {"reason": signal.reason, "link": _link("signals", signal.id, settings)}


def _name(signal: Signal) -> str:
    return _inert(signal.name) + (f" in {country_name(signal.country)}" if signal.country else "")


def _link(kind: str, id: str, settings: Settings) -> str | None:
    page = settings.public_url
    return f"{page.rstrip('/')}/{kind}/{quote(id, safe='')}" if page else None


def _inert(name: str) -> str:
    """A name from a user's vocabulary or classifier, as one line that can only be text."""
    printable = "".join(character if character.isprintable() else " " for character in name)
    return " ".join(printable.split())[:_LONGEST_NAME].translate(_INERT)


def _time(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"
