"""Stands in for the `ssl` module, which this build of Python lacks.

The host makes every TLS connection with its own roots. A setting that would change whom to trust, or who the
client is, therefore fails, where ignoring it would be a silent change of security.
"""

import enum
import os
import types
from typing import Any

from .. import _tls

# urllib3 refuses to load unless it finds this name and a recent version.
OPENSSL_VERSION = "OpenSSL 3.0.0 (TLS is done by toolward)"
OPENSSL_VERSION_INFO = (3, 0, 0, 0, 0)
OPENSSL_VERSION_NUMBER = 0x30000000
HAS_ALPN = HAS_SNI = HAS_NEVER_CHECK_COMMON_NAME = HAS_TLSv1_2 = HAS_TLSv1_3 = True
PROTOCOL_TLS = PROTOCOL_SSLv23 = 2
PROTOCOL_TLS_CLIENT = 16
PROTOCOL_TLS_SERVER = 17
OP_ALL = OP_NO_COMPRESSION = OP_NO_TICKET = OP_NO_SSLv2 = OP_NO_SSLv3 = OP_NO_TLSv1 = OP_NO_TLSv1_1 = 0
VERIFY_DEFAULT = VERIFY_X509_PARTIAL_CHAIN = VERIFY_X509_STRICT = 0
SSL_ERROR_WANT_READ = 2
SSL_ERROR_WANT_WRITE = 3
SSL_ERROR_EOF = 8
Options = VerifyFlags = int


class VerifyMode(enum.IntEnum):
    CERT_NONE = 0
    CERT_OPTIONAL = 1
    CERT_REQUIRED = 2


CERT_NONE, CERT_OPTIONAL, CERT_REQUIRED = VerifyMode


class TLSVersion(enum.IntEnum):
    MINIMUM_SUPPORTED = -2
    MAXIMUM_SUPPORTED = -1
    TLSv1 = 0x301
    TLSv1_1 = 0x302
    TLSv1_2 = 0x303
    TLSv1_3 = 0x304


class Purpose(enum.Enum):
    SERVER_AUTH = enum.auto()
    CLIENT_AUTH = enum.auto()


class SSLError(OSError): ...


class SSLCertVerificationError(SSLError, ValueError): ...


class SSLEOFError(SSLError): ...


class SSLSyscallError(SSLError): ...


class SSLWantReadError(SSLError): ...


class SSLWantWriteError(SSLError): ...


class SSLZeroReturnError(SSLError): ...


class SSLSession: ...


class SSLSocket:
    """Only a name for `isinstance`: a wrapped socket stays what it was."""


CertificateError = SSLCertVerificationError
SSLObject = _tls.PlainText


class MemoryBIO:
    def __init__(self) -> None:
        self._data = bytearray()
        self._has_ended = False

    @property
    def pending(self) -> int:
        return len(self._data)

    @property
    def eof(self) -> bool:
        return self._has_ended and not self._data

    def read(self, size: int = -1) -> bytes:
        data = bytes(self._data if size < 0 else self._data[:size])
        del self._data[: len(data)]
        return data

    def write(self, data: bytes) -> int:
        self._data += data
        return len(data)

    def write_eof(self) -> None:
        self._has_ended = True


class SSLContext:
    check_hostname = True
    verify_mode = CERT_REQUIRED
    verify_flags = VERIFY_DEFAULT
    options = OP_ALL
    post_handshake_auth = None
    minimum_version = TLSVersion.TLSv1_2
    maximum_version = TLSVersion.MAXIMUM_SUPPORTED

    wrap_socket = _tls.wrap_socket
    wrap_bio = _tls.wrap_bio

    def __init__(self, protocol: int = PROTOCOL_TLS_CLIENT) -> None:
        self.protocol = protocol

    def load_verify_locations(self, cafile: Any = None, capath: Any = None, cadata: Any = None) -> None:
        # certifi is how requests and httpx say "the usual roots".
        if capath or cadata or not os.fsdecode(cafile).endswith("/certifi/cacert.pem"):
            raise SSLError("a tool cannot choose whom to trust: the operator names a CA in the host's SSL_CERT_FILE")

    def load_cert_chain(self, *_: object, **__: object) -> None:
        raise SSLError("a tool cannot present a client certificate, since the host makes the connection")

    def _leave_to_host(self, *_: object) -> None:
        """The host has its own roots, ciphers and protocols."""

    load_default_certs = set_default_verify_paths = set_alpn_protocols = set_ciphers = _leave_to_host


def create_default_context(
    purpose: Purpose = Purpose.SERVER_AUTH, *, cafile: Any = None, capath: Any = None, cadata: Any = None
) -> SSLContext:
    context = SSLContext()
    if cafile or capath or cadata:
        context.load_verify_locations(cafile, capath, cadata)
    return context


def _create_unverified_context(*_: object, **__: object) -> SSLContext:
    context = SSLContext()
    context.verify_mode = CERT_NONE
    return context


_create_default_https_context = create_default_context


def get_default_verify_paths() -> types.SimpleNamespace:
    return types.SimpleNamespace(cafile=None, capath=None, openssl_cafile="", openssl_capath="")
