"""NumPy's `packbits` and `unpackbits` along a table's rows, on any device."""

from array_api_compat import array_namespace, device

from gpudpc.backends.arrays import Array


def pack_bits(flags: Array) -> Array:
    xp, (rows, count) = array_namespace(flags), flags.shape
    packed = xp.zeros((rows, (count + 7) // 8), dtype=xp.uint8, device=device(flags))
    for bit in range(min(8, count)):
        part = xp.astype(flags[:, bit::8], xp.uint8)
        packed[:, : part.shape[1]] |= part * (128 >> bit)
    return packed


def bits_at(packed: Array, columns: Array) -> Array:
    """Some columns of the table that was packed."""
    xp = array_namespace(packed)
    masks = xp.astype(128 >> (columns & 7), xp.uint8)
    return (xp.take(packed, columns >> 3, axis=1) & masks) != 0
