"""Simulated posts, made up here: a steady background, and a burst of one side effect."""

import json
import random
from datetime import UTC, datetime, timedelta

START = datetime(2024, 1, 1, tzinfo=UTC)
DAYS = 60
BURST = range(52, 55)

_DRUGS = ("sertraline", "metformin", "ibuprofen", "lisinopril", "gabapentin")
_EFFECTS = ("nausea", "a headache", "a rash", "insomnia")


def report(number, text="Sertraline gave me nausea.", at=START):
    return {"id": f"p{number}", "author": f"a{number}", "created_at": at.isoformat(), "text": text}


def simulated(total, medical):
    """`total` posts out of order, then edits and repeats of some of the `medical` ones."""
    draw = random.Random(0)

    def when(days):
        return START + timedelta(days=draw.choice(days), seconds=draw.randrange(86_400))

    def post(number):
        if number >= medical:
            return report(number, f"Bus {number} was late again today.", when(range(DAYS)))
        if number % 20 == 0:
            return report(number, "Ozempic gave me terrible dizziness.", when(BURST))
        text = f"Day {number}: {draw.choice(_DRUGS)} gave me {draw.choice(_EFFECTS)}."
        return report(number, text, when(range(DAYS)))

    posts = [post(number) for number in range(total)]
    edit = {"text": "Never mind.", "edited_at": (START + timedelta(days=DAYS)).isoformat()}
    posts += [original | edit for original in posts[1:medical:50]] + posts[2:medical:50]
    draw.shuffle(posts)
    return posts


def write(path, posts):
    path.write_text("".join(json.dumps(post) + "\n" for post in posts))
    return path
