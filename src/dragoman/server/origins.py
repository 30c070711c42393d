"""Tell which requests come from a web page of another origin.

CORS only stops such a page from reading a reply: a form or a no-cors fetch is still sent. But by the Fetch standard
every POST from a browser has an `Origin`, which may be `null`, and over HTTPS or loopback it has `Sec-Fetch-Site` too.
A page can neither set nor remove them.
"""

from collections.abc import Collection, Mapping

from dragoman.errors import DragomanError

ANY_ORIGIN = "*"
ADD_ON_SCHEMES = ("chrome-extension", "moz-extension", "safari-web-extension")
DEFAULT_PORTS = {"http": ":80", "https": ":443"}


def parse_origin(text: str) -> str:
    """Return the origin of an address that `--origin` gives, as a browser writes it."""
    if text == ANY_ORIGIN:
        return text
    scheme, _, location = text.lower().partition("://")
    if not scheme or not location.strip("/"):
        raise DragomanError(f"--origin {text} isn't an origin. Write it as https://example.org, or * for any.")
    host, _, _ = location.partition("/")
    host = host.removesuffix(DEFAULT_PORTS.get(scheme, ""))
    return f"{scheme}://{host}"


def may_send_work(headers: Mapping[str, str], origins: Collection[str]) -> bool:
    """Tell whether a POST is from a program, an add-on, the server's own pages or a page of one of `origins`."""
    origin = headers.get("origin", "").lower()
    scheme, _, host = origin.partition("://")
    if ANY_ORIGIN in origins or origin in origins or scheme in ADD_ON_SCHEMES:
        return True

    # Where the browser says how the page and the server are related, that holds whatever a proxy does to `Host`.
    fetch_site = headers.get("sec-fetch-site")
    if fetch_site:
        is_anonymous_add_on = fetch_site == "none" and not host
        return fetch_site == "same-origin" or is_anonymous_add_on

    if not origin:  # The client isn't a browser.
        return True
    return host == headers.get("host", "localhost").lower()
