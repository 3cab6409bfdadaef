"""A syndrome's rule, such as `fever and (cough or sore throat) and not COVID-19`."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Set
from typing import Literal

from msgspec import Struct

from sidewatch.errors import SidewatchError

_LONGEST_RULE = 5_000
_DEEPEST_NESTING = 30
_OPERATORS = ("and", "or", "not", "(", ")")
_TOKEN = re.compile(r"""["“”][^"“”]*["“”]|[()]|[^\s()]+""")


class Rule(Struct, frozen=True):
    """`any` holds if a post has one of the `concepts`. The other operators join `parts`."""

    operator: Literal["any", "and", "or", "not"]
    parts: tuple["Rule", ...] = ()
    concepts: tuple[str, ...] = ()

    def holds(self, conditions: Set[str]) -> bool:
        if self.operator == "any":
            return not conditions.isdisjoint(self.concepts)
        answers = (part.holds(conditions) for part in self.parts)
        if self.operator == "not":
            return not any(answers)
        return all(answers) if self.operator == "and" else any(answers)

    def sought(self, *, negated: bool = False) -> Iterator[str]:
        """The concepts that count towards it, as opposed to those that rule it out."""
        if not negated:
            yield from self.concepts
        for part in self.parts:
            yield from part.sought(negated=negated != (self.operator == "not"))


def parse_rule(text: str, concepts_named: Callable[[str], Set[str]]) -> Rule:
    """`not` binds tightest, then `and`, then `or`. A name that holds one of them is quoted."""
    if len(text) > _LONGEST_RULE:
        raise SidewatchError(f"A rule may have at most {_LONGEST_RULE:,} characters.")
    tokens = deque(_TOKEN.findall(text))

    def take(operator: str) -> bool:
        return bool(tokens and tokens[0].lower() == operator and tokens.popleft())

    def joined(operator: Literal["and", "or"], read_part: Callable[[], Rule]) -> Rule:
        parts = [read_part()]
        while take(operator):
            parts.append(read_part())
        return parts[0] if len(parts) == 1 else Rule(operator, tuple(parts))

    def expression(depth: int) -> Rule:
        return joined("or", lambda: joined("and", lambda: operand(depth)))

    def operand(depth: int) -> Rule:
        if depth > _DEEPEST_NESTING:
            raise SidewatchError(f"A rule may nest at most {_DEEPEST_NESTING} deep.")
        if take("not"):
            return Rule("not", (operand(depth + 1),))
        if take("("):
            inner = expression(depth + 1)
            if not take(")"):
                raise SidewatchError("The rule lacks a closing bracket.")
            return inner
        words = []
        while tokens and tokens[0].lower() not in _OPERATORS:
            words.append(tokens.popleft().strip('"“”'))
        if not words:
            place = f"before '{tokens[0]}'" if tokens else "at its end"
            raise SidewatchError(f"The rule lacks a name {place}.")
        return Rule("any", concepts=tuple(sorted(concepts_named(" ".join(words)))))

    rule = expression(0)
    if tokens:
        raise SidewatchError(f"The rule needs 'and' or 'or' before '{tokens[0]}'.")
    if rule.holds(frozenset()):
        raise SidewatchError("The rule would hold for a post that names no condition at all.")
    return rule
