"""The C functions that an export may call. Each activation in integers has its twin in NumPy below.

They stand in for libm and for the compiler's routines that divide and subtract, which would take most of a
small chip's flash. In a text, $input, $value, $weight, $sum, $index and $segment are types, and the
other names are in `constants`.
"""

from collections.abc import Callable

import numpy as np

from .precision import Precision

POSITION = """\
/* Of a category among its column's codes. */
static int position($input x, const $input codes[], int count, int unknown)
{
    while (count--)
        if (x == codes[count]) return count;
    return unknown;
}"""
DOT = """\
static $sum dot($sum sum, const $value v[], const $index from[], const $weight weights[], int count)
{
    while (count--) sum += ($sum)weights[count] * v[from[count]];
    return sum;
}"""

FOR_FLOATS = {
    "minus": """\
/* By adding, so that a chip without floating point needs no routine that subtracts. */
static float minus(float a, float b)
{
    volatile float negative = -b;
    return a + negative;
}""",
    "centred": """\
/* A number less its fill, so that a missing one gives 0. */
static float centred(float x, float fill)
{
    return isnan(x) ? 0.0f : minus(x, fill);
}""",
    "position": POSITION,
    "position_in_run": """\
/* Of a category among codes that count up from the first. */
static int position_in_run(float x, float code, int count, int unknown)
{
    for (int i = 0; i < count; i++, code += 1.0f)
        if (x == code) return i;
    return unknown;
}""",
    "dot": DOT,
    "exp_of": """\
/* As 2^(whole + part). The whole number becomes a float's exponent, and 2^part is a polynomial. */
static float exp_of(float z)
{
    static const float terms[] = {0.001867131f, 0.009017028f, 0.055799916f, 0.24016444f, 0.6931513f, 1.0f};
    union { uint32_t bits; float value; } power, one_plus_part;
    if (z < -87.0f) return 0.0f;
    if (!(z < 88.7f)) return z * INFINITY;
    const uint32_t one = 0x3f800000, fraction = 0x7fffff, bits = (uint32_t)(int32_t)(z * 12102203.0f);
    power.bits = one + (bits & ~fraction);
    one_plus_part.bits = one + (bits & fraction);
    float part = minus(one_plus_part.value, 1.0f), sum = terms[0];
    for (int i = 1; i < 6; i++) sum = sum * part + terms[i];
    return sum * power.value;
}""",
    "tanh_of": """\
static float tanh_of(float z)
{
    if (fabsf(z) < 0.08f) return z * minus(1.0f, z * z * 0.3326f);
    const float decayed = exp_of(-2.0f * fabsf(z)), size = minus(1.0f, decayed) / (1.0f + decayed);
    return z < 0.0f ? -size : size;
}""",
    "log1p_of": """\
/* For x from 0 to 1, by the series of 2 atanh(x / (2 + x)). */
static float log1p_of(float x)
{
    static const float terms[] = {2.0f / 13, 2.0f / 11, 2.0f / 9, 2.0f / 7, 2.0f / 5, 2.0f / 3, 2.0f};
    float s = x / (2.0f + x), sum = terms[0];
    for (int i = 1; i < 7; i++) sum = sum * s * s + terms[i];
    return sum * s;
}""",
}
FOR_INTEGERS = {
    "saturate": """\
/* To the nearest number that $limit_bits bits and a sign hold, so that no sum overflows. */
static $sum saturate($sum z)
{
    const $sum sign = z >> $sign_bit;
    return z >> $limit_bits == sign ? z : sign ^ $largest;
}""",
    "centred": """\
/* Half a number less half its fill, which can't overflow. A missing one gives 0. */
static int32_t centred(int32_t x, int32_t half_fill)
{
    return x == INT32_MIN ? 0 : (x >> 1) - half_fill;
}""",
    "position": POSITION,
    "dot": DOT,
    "decay": """\
/* exp(z) - 1 for z <= 0. It starts from a tiny share of z and doubles that: e becomes 2e + e * e. */
static $sum decay($sum z, int point)
{
    if (z < -$decayed) z = -$decayed;
    for (int shift = $first_shift; shift > point + 1; shift--) z += z * z >> shift;
    return z;
}""",
    "ratio": """\
/* a / b for |a| <= b, a bit at a time. */
static $sum ratio($sum a, $sum b, int point)
{
    $sum quotient = 0;
    while (point--) {
        a *= 2;
        quotient *= 2;
        if (a < 0) {
            a += b;
            quotient--;
        } else {
            a -= b;
            quotient++;
        }
    }
    return quotient;
}""",
    "activate_relu": """\
static $sum activate_relu($sum z)
{
    return z > 0 ? z : 0;
}""",
    "activate_leaky_relu": """\
static $sum activate_leaky_relu($sum z, int32_t leak)
{
    return z > 0 ? z : saturate(z) * leak >> $slope_shift;
}""",
    "activate_elu": """\
static $sum activate_elu($sum z, int point)
{
    return z < 0 ? decay(z, point) : z;
}""",
    "activate_softsign": """\
static $sum activate_softsign($sum z, int point)
{
    return ratio(z, (($sum)1 << point) + (z < 0 ? -z : z), point);
}""",
    "activate_sigmoid": """\
static $sum activate_sigmoid($sum z, int point)
{
    const $sum one = ($sum)1 << point, decayed = one + decay(z < 0 ? z : -z, point);
    return ratio(z < 0 ? decayed : one, one + decayed, point);
}""",
    "activate_tanh": """\
static $sum activate_tanh($sum z, int point)
{
    const $sum less = decay(2 * (z < 0 ? z : -z), point);
    return ratio(z < 0 ? less : -less, (($sum)2 << point) + less, point);
}""",
    "activate_softplus": """\
/* log(1 + x) is about t + t^3 / 12 + t^5 / 70, where t = 2x / (2 + x). */
static $sum activate_softplus($sum z, int point)
{
    const $sum one = ($sum)1 << point, x = one + decay(z < 0 ? z : -z, point);
    const $sum t = x > 0 ? ratio(2 * x, 2 * one + x, point) : 0;
    const $sum square = t * t >> point, cube = t * square >> point;
    return (z > 0 ? z : 0) + t + ((340 * cube + 59 * (cube * square >> point)) >> 12);
}""",
    "activate_exponential": """\
/* exp(z) times $limit, where it saturates. The unit's bias makes up for that factor. */
static $sum activate_exponential($sum z, int point, int32_t log_2)
{
    $sum top = $limit;
    for (; z < -log_2; z += log_2)
        if (!(top >>= 1)) return 0;
    return z < 0 ? top + (top * decay(z, point) >> point) : top;
}""",
    "curve": """\
/* An activation as straight segments, from the last: where each starts, its height there, its slope. */
static $sum curve($sum z, const $segment segments[][3])
{
    z = saturate(z);
    while (z < segments[0][0]) segments++;
    return segments[0][1] + ((z - segments[0][0]) * segments[0][2] >> $slope_shift);
}""",
}
"""Each comes after those that it calls."""


def constants(precision: Precision) -> dict[str, int]:
    """That the texts name. `decay` levels off at 8 or more, and starts from at most a 1,024th of z."""
    finest = 19 if precision.is_wide else 12
    return {
        "limit": precision.limit,
        "largest": precision.limit - 1,
        "limit_bits": precision.limit_bits,
        "sign_bit": precision.sum_bits - 1,
        "slope_shift": precision.slope_shift,
        "decayed": 2 ** (finest + 3 + precision.is_wide),
        "first_shift": 2 * finest - 1,
    }


def _decay(z: np.ndarray, point: int, precision: Precision) -> np.ndarray:
    numbers = constants(precision)
    z = np.maximum(z, -numbers["decayed"])
    for shift in range(numbers["first_shift"], point + 1, -1):
        z += z * z >> shift
    return np.asarray(z)


def _ratio(a: np.ndarray, b: np.ndarray, point: int) -> np.ndarray:
    quotient = np.zeros_like(a)
    for _ in range(point):
        sign = np.where(a < 0, -1, 1)
        quotient, a = 2 * quotient + sign, 2 * a - sign * b
    return quotient


def _sigmoid(z: np.ndarray, precision: Precision, point: int) -> np.ndarray:
    decayed = 2**point + _decay(-abs(z), point, precision)
    return _ratio(np.where(z < 0, decayed, 2**point), 2**point + decayed, point)


def _tanh(z: np.ndarray, precision: Precision, point: int) -> np.ndarray:
    less = _decay(-2 * abs(z), point, precision)
    return _ratio(np.where(z < 0, less, -less), 2 * 2**point + less, point)


def _softplus(z: np.ndarray, precision: Precision, point: int) -> np.ndarray:
    x = 2**point + _decay(-abs(z), point, precision)
    t = np.where(x > 0, _ratio(2 * x, 2 * 2**point + x, point), 0)
    square = t * t >> point
    cube = t * square >> point
    return np.asarray(np.maximum(z, 0) + t + (340 * cube + 59 * (cube * square >> point) >> 12))


def _exponential(z: np.ndarray, precision: Precision, point: int, log_2: int) -> np.ndarray:
    halvings = np.maximum((-1 - (z := np.minimum(z, 0))) // log_2, 0)
    top = precision.limit >> np.minimum(halvings, 63)
    return np.asarray(top + (top * _decay(z + halvings * log_2, point, precision) >> point))


TWINS: dict[str, Callable[..., np.ndarray]] = {
    "linear": lambda z, _: z,
    "relu": lambda z, _: np.maximum(z, 0),
    "leaky_relu": lambda z, one, leak: np.where(z > 0, z, one.saturated(z) * leak >> one.slope_shift),
    "elu": lambda z, one, point: np.where(z < 0, _decay(np.minimum(z, 0), point, one), z),
    "softsign": lambda z, _, point: _ratio(z, 2**point + abs(z), point),
    "sigmoid": _sigmoid,
    "tanh": _tanh,
    "softplus": _softplus,
    "exponential": _exponential,
}
"""Each takes the sums, the precision, and the arguments of its C."""
BOUNDED = "softsign", "sigmoid", "tanh"
"""Those whose values lie between -1 and 1."""
RAMPS = "elu", "softplus"
"""Those that bend near 0 and then rise as their sum does."""
