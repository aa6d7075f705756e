"""Takes a URL or a keyword string apart. No error here quotes its input, since any part could be a password."""

import re
from itertools import pairwise
from urllib.parse import unquote

from sql_helper.dsn.options import is_known
from sql_helper.errors import Code, Error

_SCHEME = re.compile(r"(?:jdbc:)?postgres(?:ql)?(?:\+\w+)?://|jdbc:postgresql:", re.IGNORECASE)
_ASSIGNMENT = r"(?:export\s+|set\s+|\$env:)?"
_LEAD_IN = (
    r"psql\s+(?:-d\s+|--dbname[= ])?"
    rf"|{_ASSIGNMENT}[A-Z_]+_UR[LI]\s*=\s*"
    rf"""|{_ASSIGNMENT}[\w.-]+\s*=\s*(?=["']?(?i:{_SCHEME.pattern}))"""
)
_PASTED = re.compile(rf"""(?:{_LEAD_IN})?(["']?)(.*)\1""", re.DOTALL)
_IN_CURLY_QUOTES = re.compile(r"((?:\$env:|[\w\s.=-])*)[“”„‘’](.*)[“”‘’\"'](\s+#.*)?")
_QUOTED_THEN_COMMENT = re.compile(rf"""((?:{_LEAD_IN})?(["']).*?\2)[ \t]+#.*""")
# Where a password could still follow, the # may be part of it.
_URL_THEN_COMMENT = re.compile(rf"((?:{_LEAD_IN})?(?i:{_SCHEME.pattern})(?!\S*(?i:password=))\S*)[ \t]+#[^@\n]*")
_WITH_SEMICOLONS = re.compile(r"(?i)(?!password=')\w+( \w+)?=[^\s;]*;\s*[\w ]+=")
_PSQL = re.compile(r"(?:PG\w+=\S*\s+)*(?:\S*[/\\])?psql(?:\.exe)?\s")
_PSQL_OPTION = re.compile(r"""(?:^|["']\s+|^\w+://\S*\s+)--?[A-Za-z]""")
_VARIABLE_LINE = re.compile(rf"(?:^|\s){_ASSIGNMENT}([A-Z][A-Z0-9_]+)=")
_HOST = r"(?:\[[0-9A-Fa-f:.%\w]+\]|[\w.%~-]*)(?::[0-9]*)?"
_ADDRESS = re.compile(rf"({_HOST}(?:,{_HOST})*)(?:/([^?@]*))?(?:\?(.*))?", re.DOTALL)
_KEYWORD = re.compile(r"\s*(\w+)\s*=\s*(?:'((?:[^'\\]|\\.)*)'(?!\S)|((?!')(?:[^\s\\]|\\.)*))", re.DOTALL)
_EXAMPLE = "Write it as postgresql://user:password@host:5432/database, with any @ or % in a value as %40 or %25."

Pairs = list[tuple[str, str]]


def pairs(text: str) -> Pairs:
    """Each option as it was written, in order."""
    text = _unwrapped(text.strip().removeprefix("\ufeff"))
    scheme = _SCHEME.match(text)
    if scheme:
        rest = text[scheme.end() :]
        has_a_host = scheme[0].endswith("//")  # jdbc:postgresql:shop names only a database
        return _url(rest if has_a_host else f"/{rest}")
    if _WITH_SEMICOLONS.match(text):
        raise _invalid("has semicolons between its options, as for .NET or ODBC")
    if re.match(r"\w+\s*=", text):
        return _keywords(text)
    if text:
        raise _invalid("is neither a postgresql:// URL nor a list such as host=… dbname=…")
    return []


def is_url(text: str) -> bool:
    return bool(_SCHEME.match(text))


def _unwrapped(text: str) -> str:
    """Without what comes along when it is copied from a shell or a .env file."""
    text = _without_comment(_with_straight_quotes(text))
    pasted = _PASTED.fullmatch(text)
    assert pasted
    inner = pasted[2].strip()
    is_one_argument = bool(pasted[1] or is_url(inner)) and not _PSQL_OPTION.search(inner)
    if _PSQL.match(text) and not is_one_argument:
        raise _invalid("is a psql command line", f"Give its -h, -p, -U and -d as one URL. {_EXAMPLE}")
    names = [name for name in _VARIABLE_LINE.findall(text) if not is_known(name)]
    if len(names) > 1 or ("\n" in inner and (names or is_url(inner))):
        raise _invalid("holds several lines or variables, as from a .env file", "Give it one URL, and nothing else.")
    return inner


def _with_straight_quotes(text: str) -> str:
    """Only those around a whole URL. Any others may be part of a value."""
    found = _IN_CURLY_QUOTES.fullmatch(text)
    return f'{found[1]}"{found[2]}"' if found and is_url(found[2]) else text


def _without_comment(text: str) -> str:
    found = _QUOTED_THEN_COMMENT.fullmatch(text) or _URL_THEN_COMMENT.fullmatch(text)
    return found[1] if found else text


def _url(text: str) -> Pairs:
    # People paste passwords with a raw @, /, ? or #. The login ends at the first @ that leaves a sound address.
    splits = [-1, *(found.start() for found in re.finditer("@", text))]
    for split in splits:
        user, _, password = text[: max(split, 0)].partition(":")
        address = _ADDRESS.fullmatch(text, split + 1)
        if not address or re.search("[/?]", user):
            continue
        query = _query_options(address[3] or "")
        if split != splits[-1] and not all(is_known(key) for key, _ in query):
            if "/" in text[split + 1 : text.index("?", split + 1)] or any(is_known(key) for key, _ in query):
                raise _invalid("has an unknown option, or an @ that could end either the password or a value")
            continue
        if re.search("@.*/", password) and address[2] is None and ":" not in address[1]:
            raise _invalid("has an @ that could end the password or belong to the database's name")
        _check_login(user, password)
        hosts, ports = _hosts_and_ports(address[1])
        parts = {"user": user, "password": password, "host": hosts, "port": ports, "dbname": address[2] or ""}
        given = [(key, unquote(value)) for key, value in parts.items() if value]
        return _without_spilt_password(given + query)
    raise _invalid("has no sound host and port")


def _query_options(query: str) -> Pairs:
    items = (item.partition("=") for item in query.split("&") if item)
    return [(unquote(key), unquote(value)) for key, _, value in items]


def _check_login(user: str, password: str) -> None:
    if not password and ":" in unquote(user):
        raise _invalid("has %3A where a plain : would end the user's name", "If it is in the name, use ?user=…")
    if re.fullmatch(r"\[YOUR[-_]PASSWORD\]|<\w*password\w*>", password, re.IGNORECASE):
        raise _invalid("still has a placeholder where the password belongs")


def _hosts_and_ports(addresses: str) -> tuple[str, str]:
    """`a:1,b:2` as libpq's two lists, `a,b` and `1,2`."""
    hosts, ports = [], []
    for address in addresses.split(","):
        found = re.fullmatch(r"\[?(.*?)\]?(?::([0-9]*))?", address)
        assert found
        hosts.append(found[1])
        ports.append(found[2] or "")
    return ",".join(hosts), ",".join(ports) if any(ports) else ""


def _keywords(text: str) -> Pairs:
    found, position = [], 0
    while position < len(text):
        pair = _KEYWORD.match(text, position)
        if not pair:
            advice = "Put a value with spaces in 'quotes'."
            raise _invalid("has a word with no =, or a quote that is not closed", advice)
        key, quoted, bare = pair.groups()
        value = bare if quoted is None else quoted
        found.append((key, re.sub(r"\\(.)", r"\1", value, flags=re.DOTALL)))
        position = pair.end()
    return _without_spilt_password(found)


def _without_spilt_password(options: Pairs) -> Pairs:
    """Errors name hosts, users and unknown options, so none of them may hold any part of a password."""
    for key, value in options:
        if not re.search("(?i)password|options", key) and re.search(r"(?i)(password|pwd)\s*=", value):
            advice = "Separate options with spaces, or with ? and & in a URL, and write an empty value as ''."
            raise _invalid("has a password inside another value", advice)
    for (before, _), (key, _) in pairwise(options):
        if "password" in before.lower() and not is_known(key):
            advice = "If it is part of the password, write & as %26 in a URL, or put the value in 'quotes'."
            raise _invalid("has an unknown option right after the password", advice)
    return options


def _invalid(fault: str, advice: str = _EXAMPLE) -> Error:
    return Error(Code.INVALID_SETTING, f"the connection string {fault}", next_step=advice)
