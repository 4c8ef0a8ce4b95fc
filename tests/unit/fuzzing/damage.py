"""Ways to damage text, bytes and nested values, and what a reader may do about it."""

import contextlib
import copy
import tracemalloc

import numpy as np

SIZES = [0, 1, 2, 3, 64, 128, -1, 2**20, 2**31, 2**40, 2**59, 2**63, 2**64, 10**400]
ODD_VALUES = [*SIZES, None, True, 2.0, 1e300, float("nan"), "", "2", "\udcff", [], [[]], {}]
ODD_TEXT = [*" \t\n\0:,.-+_09aZé٣²K\udcff", "9" * 5000]


def damaged_text(rng, text, pieces=ODD_TEXT):
    for _ in range(rng.choice([1, 1, 2, 3])):
        place = rng.randint(0, len(text))
        put = rng.choice([rng.choice(pieces), text[:0], text[rng.randint(0, place) : place]])
        text = text[:place] + put + text[place + rng.choice([0, 0, 1, 1, 2]) :]
    return text


def damaged_bytes(rng, whole, within=None):
    """Mostly of the same length, or the outermost check would find nearly all."""
    data = bytearray(whole)
    for _ in range(rng.choice([1, 1, 1, 2, 5])):
        place, how = rng.choice(within or range(len(whole))), rng.random()
        if how < 0.45:
            put = bytes([whole[place] ^ 1 << rng.randrange(8)])
        elif how < 0.7:
            put = bytes([rng.choice(b'0123456789-.,:"[]{}() \0\xff')])
        elif how < 0.8:
            put = rng.choice([b"\0", b"\xff", b"\x7f"]) * rng.choice([2, 4, 8])
        else:
            put = whole[rng.randrange(len(whole)) :][: rng.randint(1, 8)]
        data[place : place + len(put)] = put
    if rng.random() < 0.1:
        return damaged_text(rng, bytes(data), [b"\0", b"9" * 20, b"[" * 3000, b"(" * 300])
    return bytes(data[: rng.randrange(len(data))] if rng.random() < 0.05 else data)


def damaged_value(rng, whole, others=()):
    """A copy of nested dicts and lists, with entries replaced, removed or repeated."""
    whole = copy.deepcopy(whole)
    for _ in range(rng.choice([1, 1, 2, 3])):
        if not (places := list(_places(whole))):
            break
        (holder, key), how = rng.choice(places), rng.random()
        if how < 0.1:
            del holder[key]
        elif how < 0.2 and isinstance(holder, list):
            holder.insert(key, copy.deepcopy(holder[key]))
        else:
            alike = [h[k] for h, k in places if k == key] + list(others)
            holder[key] = copy.deepcopy(rng.choice(alike if how < 0.6 else ODD_VALUES))
    return whole


def _places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])


@contextlib.contextmanager
def about(case):
    """Shows the input along with any failure."""
    try:
        yield
    except Exception as error:
        error.add_note(f"The input was {case!a:.3000}")
        raise


@contextlib.contextmanager
def little_memory(most=1 << 23):
    tracemalloc.start()
    try:
        yield
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < most, f"it held {peak:,} bytes"


def same_bits(found, expected):
    found = np.asarray(found)
    alike = (found.dtype, found.shape) == (expected.dtype, expected.shape)
    return alike and found.tobytes() == expected.tobytes()
