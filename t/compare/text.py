"""The little that the suites need to know of SQL's syntax."""

import re

NOT_CODE = re.compile(r"""--[^\n]* | /\*.*?\*/ | \b[eE]'(?:[^'\\]|\\.|'')*' | '[^']*' | "[^"]*"
                          | \$(\w*)\$.*?\$\1\$""", re.VERBOSE | re.DOTALL)


def code_of(sql: str) -> str:
    """In lower case, with spaces in place of comments and of whatever is quoted."""
    return NOT_CODE.sub(lambda found: " " * len(found[0]), sql).lower()


def outermost(sql: str) -> str:
    """The same, with spaces in place of whatever is in parentheses too."""
    code, changes = code_of(sql), 1
    while changes:
        code, changes = re.subn(r"\([^()]*\)", lambda found: " " * len(found[0]), code)
    return code


def is_ordered(sql: str) -> bool:
    code = outermost(sql)
    if not code.strip("; \t\n"):
        code = code_of(sql)
    return re.search(r"\border\s+by\b", code) is not None


def literal(text: str) -> str:
    """Means the same whatever standard_conforming_strings is."""
    return f"$literal${text}$literal$"
