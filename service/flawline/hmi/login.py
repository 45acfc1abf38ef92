"""The page's login, by HTTP Basic authentication."""

import base64
import hmac

from flawline.config.tables import HttpSettings
from flawline.errors import LineError


def read_password(http: HttpSettings) -> str | None:
    """None if the page needs no login."""
    if http.password_file is None:
        return None
    place = f"http.password_file: {http.password_file}"
    try:
        password = http.password_file.read_text("utf-8-sig").strip()
    except OSError as error:
        raise LineError(f"{place}: {error.strerror}. Write the page's password into this file.") from error
    except UnicodeDecodeError as error:
        raise LineError(f"{place}: this is not UTF-8 text. Save it again with the encoding UTF-8.") from error
    if len(password.splitlines()) != 1 or not password.isprintable():
        raise LineError(f"{place}: this file must hold the page's password, alone on one line. Write it there.")
    return password


def admits(authorization: str, user: str, password: str) -> bool:
    scheme, _, given = authorization.partition(" ")
    expected = base64.b64encode(f"{user}:{password}".encode())
    return scheme.lower() == "basic" and hmac.compare_digest(given.strip().encode(), expected)
