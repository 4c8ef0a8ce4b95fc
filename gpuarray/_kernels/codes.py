"""What the codes of the quantized formats stand for, before scaling."""

from enum import IntEnum

import numpy as np

from gpuarray._runtime.dtypes import E4M3, E4M3_FNUZ, E5M2, E5M2_FNUZ, INT8, DType, largest


class Code(IntEnum):
    BYTE = 0  # a value of its own dtype: FP8 or int8
    NF4 = 1  # the 4-bit ones lie two to a uint8, the first in the low nibble
    FP4 = 2


_E2M1 = [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0]
# Quantiles of the normal distribution, as published with QLoRA (Dettmers et al., 2023).
_NF4 = [
    *(-1.0, -0.6961928009986877, -0.5250730514526367, -0.39491748809814453),
    *(-0.28444138169288635, -0.18477343022823334, -0.09105003625154495, 0.0),
    *(0.07958029955625534, 0.16093020141124725, 0.24611230194568634, 0.33791524171829224),
    *(0.44070982933044434, 0.5626170039176941, 0.7229568362236023, 1.0),
]
NIBBLE_VALUES = {
    Code.NF4: np.array(_NF4, np.float32),
    Code.FP4: np.array(_E2M1 + [-value for value in _E2M1], np.float32),
}
# A value on a boundary takes the lower code, as in bitsandbytes.
NF4_BOUNDARIES = (NIBBLE_VALUES[Code.NF4][:-1] + NIBBLE_VALUES[Code.NF4][1:]) / 2

# The same bits mean half as much in the FNUZ encodings, special values aside.
FNUZ_TWINS = {E4M3: E4M3_FNUZ, E5M2: E5M2_FNUZ}
OCP_TWINS = {fnuz: ocp for ocp, fnuz in FNUZ_TWINS.items()}

# Magnitudes above this count as this. It is so near the top of float32 that they still round to
# the largest code, and so far below it that the code times its scale stays finite.
LARGEST_MAGNITUDE = 3.4e38


def bound_and_floor(code: Code, dtype: DType) -> tuple[float, float]:
    """The value that a group's largest magnitude is mapped to, and the smallest scale.

    FNUZ leaves its top code unused, so that both encodings quantize to the same values.
    """
    floor = 2.0**-126  # whose reciprocal is finite
    if code is not Code.BYTE:
        return float(NIBBLE_VALUES[code].max()), floor
    if dtype in OCP_TWINS:
        return largest(OCP_TWINS[dtype]) / 2, 2 * floor
    return 127.0 if dtype == INT8 else largest(dtype), floor
