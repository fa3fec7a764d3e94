"""The functions of workloads.py that numexpr can fuse. Its reductions use one thread, so NumPy does those."""

import numexpr
import numpy


def evaluate(formula, out=None, **operands):
    """Python floats become singles: as literals they would turn single-precision work into double."""
    named = {name: numpy.float32(value) if type(value) is float else value for name, value in operands.items()}
    return numexpr.evaluate(formula, local_dict=named, out=out)


def add(a, b):
    return evaluate("a + b", a=a, b=b)


def chain(a, b, c):
    return evaluate("a * b + c * 2 - a / (b + 1)", a=a, b=b, c=c)


def chain_sum(a, b, c):
    return chain(a, b, c).sum()


def squared_distance(a, b):
    return evaluate("(a - b) ** 2", a=a, b=b).sum()


def standardize(x):
    return evaluate("(x - mean) / spread", x=x, mean=x.mean(axis=0), spread=x.std(axis=0, ddof=1))


def softmax(x):
    e = evaluate("exp(x - top)", x=x, top=x.max(axis=1, keepdims=True))
    return evaluate("e / total", out=e, e=e, total=e.sum(axis=1, keepdims=True))


def stencil(u):
    return evaluate("(n + s + w + e) * k", n=u[:-2, 1:-1], s=u[2:, 1:-1], w=u[1:-1, :-2], e=u[1:-1, 2:], k=0.25)


def heat(u):
    u[1:-1, 1:-1] = stencil(u)
    return [u]


def adam(w, m, v, g):
    evaluate("m * keep + g * take", out=m, m=m, g=g, keep=0.9, take=0.1)
    evaluate("v * keep + g * g * take", out=v, v=v, g=g, keep=0.999, take=0.001)
    evaluate("w - m / (sqrt(v) + tiny) * rate", out=w, w=w, m=m, v=v, tiny=1e-8, rate=0.001)
    return w, m, v


def mandelbrot(real, imag):
    x, y, last = real, imag, numpy.zeros_like(real, dtype="int32")
    for turn in range(1, 31):
        evaluate("where(x * x + y * y < 4, turn, last)", out=last, x=x, y=y, turn=numpy.int32(turn), last=last)
        x, y = evaluate("x * x - y * y + c", x=x, y=y, c=real), evaluate("x * y * 2 + c", x=x, y=y, c=imag)
    return last
