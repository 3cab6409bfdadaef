"""Most labels leave situations open, yet a model must see plain posts or it finds them anywhere."""

import re

from msgspec.structs import replace

from sidewatch.training.examples import Example

# Wide on purpose: a post with any of these stays unlabelled, which costs nothing.
_HINT = re.compile(
    r"withdr|discontinu|taper|wean|cold turkey|(com|came|get|got|go|went)\w* off|stopp|quit|ran out"
    r"|(n'?t|n’t|not|never|no longer|barely)\W+(\w+ ){0,2}(work|help|do|cut|touch)|nothing|useless"
    r"|no (effect|differen|improv|change|relief|help)|fail|still|waste|pregn|breast ?f|nursing"
    r"|snort|abus|high\b|recreation|popp|addict|deal|black market|for fun|overdos|\bod\b|too m[ua]"
    r"|accident|mistake|wrong|forg[oe]t|miss|twice|doubl|fake|counterf|compound|recall|defect"
    r"|contamina|expired|taint",
    re.IGNORECASE,
)


def presumed(post: Example) -> Example:
    """The post, with no situation if its labels leave that open and no word hints at one."""
    if post.situations is None and not _HINT.search(post.text):
        return replace(post, situations=())
    return post
