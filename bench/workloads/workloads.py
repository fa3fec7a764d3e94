"""The work of workloads.rb for Python peers. `prepare` makes a workload's inputs and gives the call to time."""

from math import isqrt


def prepare(lib, name, n):
    xp, uniform, side = lib.xp, lib.uniform, isqrt(n)

    def vectors(count, size=n):
        return [uniform(size) for _ in range(count)]

    def plain(function, *inputs, read=None):
        compiled = lib.compile(function)
        lib.finish(inputs)
        return (lambda: read(compiled(*inputs))) if read else (lambda: compiled(*inputs))

    def in_place(function, written, *others):
        compiled = lib.compile(function, writes=len(written))
        lib.finish(written)

        def call():
            written[:] = compiled(*written, *others)
            return written

        return call

    def add(a, b):
        return a + b

    def chain(a, b, c):
        return a * b + c * 2.0 - a / (b + 1.0)

    def chain_sum(a, b, c):
        return chain(a, b, c).sum()

    def black_scholes():
        erf = lib.special().erf

        def normal(x):
            return (erf(x * 0.70710678) + 1.0) * 0.5

        def price(spot, strike, years):
            spread = xp.sqrt(years) * 0.3
            d1 = (xp.log(spot / strike) + years * 0.065) / spread
            return spot * normal(d1) - strike * xp.exp(years * -0.02) * normal(d1 - spread)

        return plain(price, *(v + 0.5 for v in vectors(3)))

    def squared_distance(a, b):
        return ((a - b) ** 2).sum()

    def standardize(x):
        return (x - x.mean(axis=0)) / lib.column_stddev(x)

    def softmax(x):
        e = xp.exp(x - lib.row_max(x))
        return e / e.sum(axis=1, keepdims=True)

    def stencil(u):
        return (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]) * 0.25

    def nearest(points, centres):
        return ((points[:, None] - centres[None]) ** 2).sum(axis=2).argmin(axis=1)

    def conjugate_gradient():
        def descend(diagonal, x, r, p, rr):
            ap = diagonal * p
            alpha = rr / (p * ap).sum()
            x, r = x + p * alpha, r - ap * alpha
            next_rr = (r * r).sum()
            return x, r, r + p * (next_rr / rr), next_rr

        step, b, diagonal = lib.compile(descend), uniform(n // 64), uniform(n // 64) * 100.0 + 1.0

        def solve():
            state = (b * 0.0, b, b, (b * b).sum())
            for _ in range(20):
                state = step(diagonal, *state)
                float(state[-1])  # the convergence test of a real solver
            return state[0]

        return solve

    def adam(weights, mean, variance, gradient):
        mean *= 0.9
        mean += gradient * 0.1
        variance *= 0.999
        variance += gradient * gradient * 0.001
        weights -= mean / (xp.sqrt(variance) + 1e-8) * 0.001
        return weights, mean, variance

    def heat(u):
        return [lib.put(u, (slice(1, -1), slice(1, -1)), stencil(u))]

    def eliminate(m):
        for row in range(1, 201):
            m = lib.put(m, row, m[row] - m[0] * 0.001)
        return [m]

    def mandelbrot(real, imag):
        x, y, last = real, imag, xp.zeros_like(real, dtype=xp.int32)
        for turn in range(1, 31):
            last = lib.put_where(last, x * x + y * y < 4.0, turn)
            x, y = x * x - y * y + real, x * y * 2.0 + imag
        return last

    return {
        "add": lambda: plain(add, *vectors(2)),
        "chain": lambda: plain(chain, *vectors(3)),
        "black_scholes": black_scholes,
        "squared_distance": lambda: plain(squared_distance, *vectors(2), read=float),
        "standardize": lambda: plain(standardize, uniform(n // 64, 64)),
        "softmax": lambda: plain(softmax, uniform(n // 1024, 1024)),
        "stencil": lambda: plain(stencil, uniform(side, side)),
        "kmeans_assign": lambda: plain(nearest, uniform(n // 256, 16), uniform(32, 16)),
        "masked_sum": lambda: plain(lambda a: lib.sum_where(a, a > 0.5), uniform(n), read=float),
        "sum": lambda: plain(lambda a: a.sum(), uniform(n), read=float),
        "minmax": lambda: plain(lambda a: lib.minmax(a), uniform(n), read=lambda pair: [float(x) for x in pair]),
        "sum_axis0": lambda: plain(lambda m: m.sum(axis=0), uniform(side, side)),
        "sum_axis1": lambda: plain(lambda m: m.sum(axis=1), uniform(side, side)),
        "sum_vec3": lambda: plain(lambda m: m.sum(axis=0), uniform(n // 4, 3)),
        "inner_strided": lambda: plain(lambda a, b: xp.dot(a[::2], b[1::2]), *vectors(2), read=float),
        "transpose": lambda: plain(lambda m: lib.permuted_copy(m, 1, 0), uniform(side, side)),
        "permute4d": lambda: plain(lambda m: lib.permuted_copy(m, 0, 2, 3, 1), uniform(n // 65536, 64, 32, 32)),
        "gather_rows": lambda: plain(
            lambda m, rows: m[rows], uniform(n // 256, 256), lib.cast(uniform(n // 256) * (n // 256 - 1), "int32")
        ),
        "cumsum": lambda: plain(lambda a: a.cumsum(0), uniform(n)),
        "sort": lambda: plain(lambda a: lib.sort(a), uniform(n // 4)),
        "matmul": lambda: plain(lambda a, b: a @ b, *(uniform(side // 2, side // 2) for _ in range(2))),
        "small_chain": lambda: plain(chain_sum, *vectors(3, 1024), read=float),
        "cg_20_steps": conjugate_gradient,
        "chain_f64": lambda: plain(chain, *(lib.cast(v, "float64") for v in vectors(3, n // 2))),
        "standardize_f64": lambda: plain(standardize, lib.cast(uniform(n // 128, 50), "float64")),
        "adam_inplace": lambda: in_place(adam, vectors(3, n // 4), uniform(n // 4)),
        "heat_inplace": lambda: in_place(heat, [uniform(side, side)]),
        "row_updates": lambda: in_place(eliminate, [uniform(side, side)]),
        "mandelbrot": lambda: plain(mandelbrot, *(v * 3.0 - 1.5 for v in vectors(2, n // 16))),
    }[name]()
