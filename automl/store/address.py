"""Where the database is. A password is held in one field that no `repr` or message shows."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from automl.errors import InputError
from automl.paths import given_path

DEFAULT = "sqlite:///storage/automl.db"
_FORMS = "Write sqlite:///relative/path.db, sqlite:////absolute/path.db or postgresql://user:password@host:5432/name."
_SECRET_KEYS = ("password", "sslpassword")


@dataclass(frozen=True)
class Address:
    url: str  # without any password
    path: Path | None = None  # of a SQLite file
    secrets: dict[str, str] = field(default_factory=dict, repr=False)

    def __str__(self) -> str:
        return self.url

    def scrub(self, message: object) -> str:
        """A library's message, without the password if it holds one."""
        text = str(message)
        for secret in filter(None, self.secrets.values()):
            text = text.replace(quote(secret, safe=""), "***").replace(secret, "***")
        return text


def parse_address(given: str | None) -> Address:
    """The given URL, else `AUTOML_STORAGE`, else the default file. No message repeats what was typed."""
    scheme, separator, rest = (given or os.environ.get("AUTOML_STORAGE") or DEFAULT).strip().partition("://")
    kind = scheme.lower().partition("+")[0] if separator else ""
    if kind == "sqlite" and rest.startswith("/") and rest[1:] not in ("", ":memory:"):
        path = given_path(rest[1:].partition("?")[0]).absolute()
        return Address(f"sqlite:///{path}", path)
    if kind in ("postgres", "postgresql"):
        return _postgres(rest)
    raise InputError(f"The storage is not a SQLite file or a Postgres URL. {_FORMS}")


def _postgres(rest: str) -> Address:
    # People paste passwords with @, / or # in them, so the user's part ends at the last @.
    query_start = re.search(r"\?(password|sslpassword|user|host|sslmode)=", rest)
    login = rest[: query_start.start() if query_start else None].rpartition("@")[0]
    user, _, password = login.partition(":")
    try:
        parts = urlsplit("//" + rest[len(login) :].removeprefix("@"))
        parts.port  # noqa: B018 (raises where a password stands in for the port, because @host is missing)
    except ValueError:
        raise InputError(f"The Postgres URL has no valid host and port. {_FORMS}") from None
    query = dict(parse_qsl(parts.query))
    secrets = {key: query.pop(key) for key in _SECRET_KEYS if key in query}
    if password:
        secrets["password"] = unquote(password)
    place = (f"{quote(unquote(user), safe='')}@" if user else "") + parts.netloc + parts.path
    return Address(f"postgresql://{place}" + (f"?{urlencode(query, quote_via=quote)}" if query else ""), None, secrets)
