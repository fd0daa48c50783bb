"""Keeping the credentials in a tracking URI out of messages."""

import re
from urllib.parse import unquote

_USER = re.compile(r"(?<=://)(\S*(?=@)|[^\s/:\[]*:(?!\d{1,5}\b)\S*)")  # the second form is a URI that was cut short
_QUERY = re.compile(r"(://[^\s?]*\?)([^\s'\"]*)")


def redact(text: str, uri: str = "") -> str:
    """`text` without the user, password and query of any URI in it, nor those of `uri` wherever they stand."""
    user, query = re.match(r"(?:[\w+.-]+://)?+([^/].*)@", uri), _QUERY.search(uri)
    secrets = [user[1], user[1].partition(":")[2]] if user else []
    for secret in filter(None, secrets + ([query[2]] if query else [])):
        for form in (secret, unquote(secret)):
            text = re.sub(rf"(?<!\w){re.escape(form)}(?!\w)", "***", text)
    return _QUERY.sub(r"\1***", _USER.sub("***", text))
