"""How links and handles look, whether as written or already masked.

Where it can, a pattern starts with a plain character and looks behind only then, since Python's
`re` skips quickly to such a character. Each takes time in proportion to the text.
"""

MASK = "•"

LINK_START = (
    r"[HhWwp](?:(?<=[Hh])[Tt][Tt][Pp][Ss]?://"
    r"|(?<!\w.)(?:(?<=[Ww])[Ww][Ww]\.|(?<=p)ic\.twitter\.com/))"
)
# A closing bracket ends a link, unless the link opened it or plainly goes on after it.
LINK_REST = r"(?:[^\s<>\"\]()]++|\((?:[^\s<>\"()]{0,200}+\))?|[\])](?=[^\s\]()]{0,80}[/=]))++"
LINK = LINK_START + LINK_REST

_MAILBOX = rf"[\w.+%'’{MASK}-]"
EMAIL = rf"(?<!{_MAILBOX}){_MAILBOX}++@[\w{MASK}-]+(?:\.[\w{MASK}-]+)+"

# It may be run on to a word, as in "thanks@ann_b", but "x@nax" and "meds@9pm" hold no handle.
# It may carry a domain (Bluesky) or a server (Mastodon).
AT_HANDLE = (
    rf"@(?:(?<![\w{MASK}]@)|(?<=[\w{MASK}]{{2}}@)(?=(?!\d)[\w{MASK}]{{3}}))"
    rf"[\w{MASK}]+(?:[.@-][\w{MASK}]+)*"
)
# After a number, "u/day" is a dose in units.
_UNITS_PER = r"(?<=\d )u/(?:day|night|week|hour|dose|meal|min)(?![\w-])"
REDDIT_HANDLE = rf"(?<![\w/{MASK}])(?!{_UNITS_PER})/?u/[\w{MASK}-]{{3,}}"
HANDLE = f"(?:{AT_HANDLE}|{REDDIT_HANDLE})"

MASKED_BARE_LINK = rf"(?<!{MASK}){MASK}++(?:\.{MASK}{{2,}}+)++"
"""A link without a scheme, of which masking leaves nothing but the dots."""
