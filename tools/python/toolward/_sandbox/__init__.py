"""What runs only inside a component, and makes it look like an ordinary Python to ordinary code."""

import sys

from . import ssl

# First of all, since asyncio and http.client look for `ssl` only once, when they are imported.
sys.modules["ssl"] = sys.modules["_ssl"] = ssl
