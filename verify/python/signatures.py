"""The format's rule for a signature, on libsodium's group operations.

libsodium's own check leaves out the cofactor, so it refuses a few that the rule accepts.
"""

from hashlib import sha512

from nacl import bindings as sodium
from nacl.exceptions import CryptoError

FIELD = 2**255 - 19
ORDER = 2**252 + 27742317777372353535851937790883648493
NEUTRAL = (1).to_bytes(32, "little")


def number(data: bytes) -> int:
    return int.from_bytes(data, "little")


def times_eight(point: bytes) -> bytes:
    for _ in range(3):
        point = sodium.crypto_core_ed25519_add(point, point)
    return point


def times(factor: int, point: bytes | None) -> bytes:
    """Without a point, of the base point."""
    scalar = (factor % ORDER).to_bytes(32, "little")
    if not any(scalar):
        return NEUTRAL
    if point is None:
        return sodium.crypto_scalarmult_ed25519_base_noclamp(scalar)
    return sodium.crypto_scalarmult_ed25519_noclamp(scalar, point)


def holds(key: bytes, message: bytes, signature: bytes) -> bool:
    r, s = signature[:32], number(signature[32:])
    is_canonical = all(number(point) % 2**255 < FIELD for point in (key, r))
    if len(signature) != 64 or s >= ORDER or not is_canonical:
        return False
    try:
        a8, r8 = times_eight(key), times_eight(r)
        k = number(sha512(r + key + message).digest())
        right = sodium.crypto_core_ed25519_add(r8, times(k, a8))
        return NEUTRAL not in (a8, r8) and times(8 * s, None) == right
    except CryptoError:
        return False
